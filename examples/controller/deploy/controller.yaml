apiVersion: apps/v1
kind: Deployment
metadata: {name: fleet-upgrade, namespace: drydock}
spec:
  replicas: 2
  selector:
    matchLabels: {app: fleet-upgrade}
  template:
    metadata:
      labels: {app: fleet-upgrade}
    spec:
      serviceAccountName: fleet-upgrade
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: fleet-upgrade}
      containers:
        - name: controller
          image: example.com/fleet-upgrade:1 # Put the image that you built here.
          args: [-leader-elect, "-metrics=:8080", "-probes=:8081"]
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: probes, containerPort: 8081}
          startupProbe: # The store is loaded before the probes are served.
            httpGet: {path: /healthz, port: probes}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: fleet-upgrade, namespace: drydock}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: fleet-upgrade}
---
apiVersion: v1
kind: Service
metadata:
  name: fleet-upgrade-metrics
  namespace: drydock
  labels: {app: fleet-upgrade}
spec:
  clusterIP: None
  publishNotReadyAddresses: true # A replica that cannot read the store must still be scraped.
  selector: {app: fleet-upgrade}
  ports: [{name: metrics, port: 8080}]
