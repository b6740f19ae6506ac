apiVersion: apps/v1
kind: Deployment
metadata:
  name: boughtwith-mapper
  labels:
    app.kubernetes.io/component: mapper
spec:
  replicas: 0 # An overlay that has a mapping raises this: see docs/deployment.md.
  selector:
    matchLabels:
      app.kubernetes.io/component: mapper
  template:
    metadata:
      labels:
        app.kubernetes.io/component: mapper
    spec:
      terminationGracePeriodSeconds: 30
      containers:
        - name: boughtwith
          image: boughtwith
          args: [run, mapper]
          envFrom:
            - configMapRef: {name: boughtwith}
            - secretRef: {name: boughtwith-servers}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
