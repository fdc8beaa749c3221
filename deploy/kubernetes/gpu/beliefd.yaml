apiVersion: apps/v1
kind: Deployment
metadata:
  name: beliefd
spec:
  # There may be no spare GPU for an extra replica to start on.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  template:
    spec:
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: beliefd
          image: beliefd:gpu
          env:
            # One Python process cannot keep a GPU busy.
            - {name: BELIEFD_WORKERS, value: "4"}
          resources:
            requests: {cpu: "6", memory: 8Gi}
            limits: {cpu: "6", memory: 8Gi, nvidia.com/gpu: 1}
