# The roles, against your own Kafka and Redis. Create the Secrets first: see
# docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

labels:
  - pairs:
      app.kubernetes.io/name: boughtwith
    includeSelectors: true

resources:
  - api.yaml
  - consumer.yaml
  - mapper.yaml
  - miner.yaml

patches:
  - path: every-role.yaml
    target:
      kind: Deployment
  - path: probe-port.yaml
    target:
      kind: Deployment
      name: boughtwith-(consumer|mapper|miner)

configMapGenerator:
  - name: boughtwith
    literals:
      - BOUGHTWITH_MINING_MEMORY_MB=2048 # The memory limit in miner.yaml leaves room for this.
