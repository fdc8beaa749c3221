# Needs the image, and a secret named beliefd: see "Kubernetes" in docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [beliefd.yaml, valkey.yaml]
