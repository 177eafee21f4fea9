# Budgets and rate limits, shared by the replicas. To use a managed Redis or
# Valkey instead, delete this file and change SCPROXY_STORE_URL.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: scproxy-valkey
spec:
  serviceName: scproxy-valkey
  selector:
    matchLabels:
      app.kubernetes.io/name: scproxy-valkey
  template:
    metadata:
      labels:
        app.kubernetes.io/name: scproxy-valkey
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: valkey
          image: valkey/valkey:9-alpine
          # A restart or an eviction must not refill the budgets.
          command: [valkey-server, --dir, /data, --appendonly, "yes", --maxmemory, 128mb, --maxmemory-policy, noeviction]
          args: [--requirepass, $(VALKEY_PASSWORD)]
          env:
            - name: VALKEY_PASSWORD
              valueFrom:
                secretKeyRef:
                  name: scproxy
                  key: VALKEY_PASSWORD
          ports:
            - name: valkey
              containerPort: 6379
          readinessProbe:
            tcpSocket:
              port: valkey
            periodSeconds: 2
          resources:
            requests:
              cpu: 50m
              memory: 320Mi
            limits:
              memory: 320Mi # rewriting the log can double its memory
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: data
              mountPath: /data
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 1Gi
---
apiVersion: v1
kind: Service
metadata:
  name: scproxy-valkey
spec:
  selector:
    app.kubernetes.io/name: scproxy-valkey
  ports:
    - name: valkey
      port: 6379
      targetPort: valkey
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: scproxy-valkey
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: scproxy-valkey
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: scproxy
      ports:
        - port: valkey
