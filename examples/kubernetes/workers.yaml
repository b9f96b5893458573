# Workers listen on no port and need no probe: they dial again by themselves, and
# the coordinator drops one that falls silent.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mixwell-worker
spec:
  replicas: 4
  selector:
    matchLabels:
      app.kubernetes.io/name: mixwell-worker
  template:
    metadata:
      labels:
        app.kubernetes.io/name: mixwell-worker
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 10
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: worker
          image: mixwell
          args: [worker, "--coordinator=mixwell:7070", --cores=4, --credentials=/credentials]
          resources:
            requests:
              cpu: "4"
              memory: 2Gi
            limits:
              memory: 2Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: credentials
              mountPath: /credentials
              readOnly: true
      volumes:
        - name: credentials
          secret:
            secretName: mixwell-worker
            defaultMode: 0440
