# docs/cluster.md says how to make the two secrets that these need.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - coordinator.yaml
  - workers.yaml
# The coordinator refuses a worker of another build, so both use one image.
images:
  - name: mixwell
    newName: registry.example.com/mixwell
    newTag: 0.1.0
