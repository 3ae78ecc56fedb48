apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: api}
  template:
    metadata:
      labels: {app.kubernetes.io/component: api}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8000"
    spec:
      securityContext: {fsGroup: 10001}
      containers:
        - name: api
          image: ablatio
          command: [ablatio, api, --host, 0.0.0.0, --port, "8000"]
          envFrom:
            - configMapRef: {name: settings}
            - secretRef: {name: servers}
          ports:
            - {name: http, containerPort: 8000}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 300  # It may be waiting for a migration.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 8
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 8
            failureThreshold: 6
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]}  # Requests come until the service has dropped the pod.
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1536Mi}
          volumeMounts:
            - {name: config, mountPath: /etc/ablatio, readOnly: true}
            - {name: models, mountPath: /var/cache/models}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: config}}
        - {name: models, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: api
spec:
  selector: {app.kubernetes.io/component: api}
  ports:
    - {name: http, port: 8000, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: api
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/component: api}
