apiVersion: apps/v1
kind: Deployment
metadata:
  name: scproxy
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: scproxy
  template:
    metadata:
      labels:
        app.kubernetes.io/name: scproxy
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8081"
    spec:
      terminationGracePeriodSeconds: 640 # the preStop sleep, timeouts.shutdown, and a little more
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: scproxy
      containers:
        - name: scproxy
          image: registry.example.com/scproxy:0.1.0 # build the Dockerfile, and push it to your registry
          args: [serve, --config, /etc/scproxy/config.toml]
          envFrom:
            - secretRef:
                name: scproxy
          env:
            - name: SCPROXY_STORE_URL
              value: redis://:$(VALKEY_PASSWORD)@scproxy-valkey:6379
            - name: GOMEMLIMIT
              value: 1024MiB
          ports:
            - name: api
              containerPort: 8080
            - name: admin
              containerPort: 8081
          readinessProbe:
            httpGet:
              path: /readyz
              port: admin
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet:
              path: /healthz
              port: admin
            timeoutSeconds: 5
            failureThreshold: 6 # a restart loses every vote in progress
          lifecycle:
            preStop:
              sleep:
                seconds: 10 # calls still arrive for a moment after a pod is deleted
          resources:
            requests:
              cpu: 250m
              memory: 1280Mi
            limits:
              memory: 1280Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: config
              mountPath: /etc/scproxy # the whole folder: a subPath mount is never updated
              readOnly: true
      volumes:
        - name: config
          configMap:
            name: scproxy
---
apiVersion: v1
kind: Service
metadata:
  name: scproxy
spec:
  selector:
    app.kubernetes.io/name: scproxy
  ports:
    - name: api
      port: 8080
      targetPort: api
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: scproxy
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: scproxy
