# Required: an image made from deploy/Dockerfile, with your project in /app.
image: ""
imagePullSecrets: []

# A Secret that you make. Each of its keys becomes a variable in every pod. It needs TENANTRY_DATABASE_URL,
# TENANTRY_OPERATOR_KEY, TENANTRY_SECRET and, unless the config has a provider, TENANTRY_MODEL_KEY.
secret: tenantry
# Variables that are not secret, by name.
env: {}

# For every pod: the database's CA, say, or a file of S3 credentials.
volumes: []
volumeMounts: []
serviceAccountName: ""

gateway:
  enabled: true
  # In place of the image above, to upgrade the workers first.
  image: ""
  replicas: 2
  # How long a stopping gateway goes on serving, while load balancers drop it.
  preStopSeconds: 10
  resources:
    requests: { cpu: 250m, memory: 512Mi }
    limits: { memory: 1Gi }
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []

worker:
  enabled: true
  image: ""
  # Not used with autoscaling.
  replicas: 2
  # Live sessions in each worker. Allow 30 MB for each, and what its commands use.
  capacity: 80
  resources:
    requests: { cpu: "1", memory: 4Gi }
    limits: { memory: 4Gi }
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  # What bubblewrap needs of the pod. Turn it off only for a config with sandbox: "none".
  sandbox:
    enabled: true
    seccompProfile: { type: Unconfined }
    appArmorProfile: { type: Unconfined }
  # Needs an adapter that serves Tenantry's two gauges as external metrics.
  autoscaling:
    enabled: false
    minReplicas: 2
    maxReplicas: 10
    # The sessions that may wait for a worker, for each worker.
    queuedPerWorker: 5
    # The share of its capacity that a worker's running turns should fill.
    runningPercent: 70

# Has the Prometheus Operator scrape every pod.
podMonitor:
  enabled: false
  labels: {}
