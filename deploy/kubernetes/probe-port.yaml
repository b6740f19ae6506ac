# The roles other than the API serve only their health and their metrics.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: probe-port
spec:
  template:
    spec:
      containers:
        - name: boughtwith
          env:
            - {name: BOUGHTWITH_PROBE_PORT, value: "9100"}
          ports:
            - {name: http, containerPort: 9100}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
