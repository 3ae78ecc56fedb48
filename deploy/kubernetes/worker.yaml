apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/component: worker}
    spec:
      # A worker that is told to stop waits for its calls in flight, and a call may take 300 s.
      terminationGracePeriodSeconds: 330
      # As process 1, a worker that is still starting would never hear of SIGTERM.
      shareProcessNamespace: true
      securityContext: {fsGroup: 10001}
      containers:
        - name: worker
          image: ablatio
          command: [ablatio, worker, --concurrency, "200"]
          envFrom:
            - configMapRef: {name: settings}
            - secretRef: {name: servers}
            - secretRef: {name: providers, optional: true}
          startupProbe:
            exec: {command: [python, /opt/ablatio/healthcheck.py, worker]}
            periodSeconds: 5
            timeoutSeconds: 20
            failureThreshold: 120  # It may be waiting for a migration.
          readinessProbe:
            exec: {command: [python, /opt/ablatio/healthcheck.py, worker]}
            periodSeconds: 30
            timeoutSeconds: 20
          livenessProbe:
            exec: {command: [python, /opt/ablatio/healthcheck.py, worker-alive]}
            periodSeconds: 30
            timeoutSeconds: 20
            failureThreshold: 4
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 3Gi}  # Room for the local model, or for reducing a large analysis.
          volumeMounts:
            - {name: config, mountPath: /etc/ablatio, readOnly: true}
            - {name: models, mountPath: /var/cache/models}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: config}}
        - {name: models, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
# The metric comes from monitoring/adapter-values.yaml. Without it there are minReplicas workers.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: worker
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: worker}
  minReplicas: 2  # Never 0: the dispatcher lives in the workers.
  maxReplicas: 8  # More would need more connections to Postgres.
  metrics:
    - type: External
      external:
        metric: {name: ablatio_queue_depth}
        target: {type: AverageValue, averageValue: "1000"}
  behavior:
    scaleDown:
      stabilizationWindowSeconds: 600  # The queue empties between the rounds of an analysis.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: worker
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/component: worker}
