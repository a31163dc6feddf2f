apiVersion: apps/v1
kind: Deployment
metadata:
  name: berth
  namespace: berth
spec:
  replicas: 1
  # A second server would be refused the data folder or, on PostgreSQL, never become ready.
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: berth
  template:
    metadata:
      labels:
        app.kubernetes.io/name: berth
    spec:
      serviceAccountName: berth
      # The Service would otherwise set variables that begin with BERTH_.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: berth
          image: berth
          envFrom:
            - configMapRef:
                name: berth
            # For BERTH_DATABASE_URL.
            - secretRef:
                name: berth
                optional: true
          ports:
            - name: http
              containerPort: 7420
          # The first start waits for a node to pull the workspace image.
          startupProbe:
            httpGet: { path: "/healthz?disk=ignore", port: http }
            periodSeconds: 2
            failureThreshold: 300
          readinessProbe:
            httpGet: { path: "/healthz?disk=ignore", port: http }
          livenessProbe:
            httpGet: { path: "/healthz?disk=ignore", port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: data, mountPath: /var/lib/berth }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: data
          persistentVolumeClaim:
            claimName: berth
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: berth
  namespace: berth
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 20Gi
---
apiVersion: v1
kind: Service
metadata:
  name: berth
  namespace: berth
spec:
  selector:
    app.kubernetes.io/name: berth
  ports:
    - name: http
      port: 80
      targetPort: http
