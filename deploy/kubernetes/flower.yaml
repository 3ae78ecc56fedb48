apiVersion: apps/v1
kind: Deployment
metadata:
  name: flower
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/component: flower}
  template:
    metadata:
      labels: {app.kubernetes.io/component: flower}
    spec:
      containers:
        - name: flower
          image: ablatio
          command: [ablatio, flower, --host, 0.0.0.0, --port, "5555"]
          envFrom:
            - secretRef: {name: servers}
            - secretRef: {name: flower}
          ports:
            - {name: http, containerPort: 5555}
          readinessProbe:
            httpGet: {path: /healthcheck, port: http}
            timeoutSeconds: 8
          livenessProbe:
            httpGet: {path: /healthcheck, port: http}
            timeoutSeconds: 8
            failureThreshold: 12
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: flower
spec:
  selector: {app.kubernetes.io/component: flower}
  ports:
    - {name: http, port: 5555, targetPort: http}
