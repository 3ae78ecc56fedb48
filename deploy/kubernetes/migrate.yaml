apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
spec:
  backoffLimit: 10  # On the first day Postgres is still starting.
  # A job can't be changed, so it makes way for the next release's.
  ttlSecondsAfterFinished: 60
  template:
    metadata:
      labels: {app.kubernetes.io/component: migrate}
    spec:
      restartPolicy: OnFailure
      containers:
        - name: migrate
          image: ablatio
          command: [ablatio, migrate]
          env:
            - name: ABLATIO_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: servers, key: ABLATIO_DATABASE_URL}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 512Mi}
