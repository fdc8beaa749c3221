apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: valkey
spec:
  serviceName: valkey
  replicas: 1
  selector:
    matchLabels: {app: valkey}
  template:
    metadata:
      labels: {app: valkey}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 999, fsGroup: 999, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: valkey
          image: docker.io/valkey/valkey:8-alpine
          # Every acknowledged turn outlives a crash, and none is evicted.
          command: [valkey-server, --appendonly, "yes", --appendfsync, always, --maxmemory-policy, noeviction]
          args: [--maxmemory, 1gb, --requirepass, $(STORE_PASSWORD)]
          env:
            - name: STORE_PASSWORD
              valueFrom: {secretKeyRef: {name: beliefd, key: store-password}}
          readinessProbe:
            tcpSocket: {port: 6379}
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: sessions, mountPath: /data}
  volumeClaimTemplates:
    - metadata: {name: sessions}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 5Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: valkey
spec:
  selector: {app: valkey}
  ports:
    - {name: valkey, port: 6379}
