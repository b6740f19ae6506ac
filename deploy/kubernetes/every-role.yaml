apiVersion: apps/v1
kind: Deployment
metadata:
  name: every-role
spec:
  template:
    spec:
      # Or Kubernetes sets BOUGHTWITH_API_PORT and the like, and unknown settings stop start-up.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: boughtwith
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: mapping, mountPath: /etc/boughtwith/mapping, readOnly: true}
      volumes:
        - name: mapping
          configMap: {name: boughtwith-mapping, optional: true}
        - name: tmp
          emptyDir:
            sizeLimit: 4Gi  # uploaded files, and their orders while they are sorted
