apiVersion: v1
kind: Service
metadata:
  name: mixwell
spec:
  selector:
    app.kubernetes.io/name: mixwell-coordinator
  ports:
    - name: grpc
      port: 7070
      targetPort: grpc
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: mixwell-runs
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 100Gi
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mixwell-coordinator
spec:
  # A folder of runs has one coordinator, so the old one must go first.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: mixwell-coordinator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: mixwell-coordinator
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "7071"
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: coordinator
          image: mixwell
          args: [coordinator, "--listen=:7070", "--metrics=:7071", --dir=/data/runs, --credentials=/credentials]
          ports:
            - name: grpc
              containerPort: 7070
            - name: metrics
              containerPort: 7071
          # The coordinator is healthy once it has reopened every interrupted run.
          startupProbe:
            grpc:
              port: 7071
            periodSeconds: 2
            failureThreshold: 300
          readinessProbe:
            grpc:
              port: 7071
            timeoutSeconds: 5
          livenessProbe:
            grpc:
              port: 7071
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests:
              cpu: "2"
              memory: 2Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: runs
              mountPath: /data
            - name: credentials
              mountPath: /credentials
              readOnly: true
      volumes:
        - name: runs
          persistentVolumeClaim:
            claimName: mixwell-runs
        - name: credentials
          secret:
            secretName: mixwell-coordinator
            defaultMode: 0440
