{{- if hasKey .Values.env "TENANTRY_CAPACITY" }}
{{- fail "Set worker.capacity in place of env.TENANTRY_CAPACITY, since autoscaling reads it too." }}
{{- end }}
{{- range $role := list "gateway" "worker" }}
{{- $own := index $.Values $role }}
{{- if $own.enabled }}
{{- $labels := include "tenantry.labels" (list $ $role) }}
{{- $sandbox := and (eq $role "worker") $own.sandbox.enabled }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $.Release.Name }}-{{ $role }}
  labels: {{- $labels | nindent 4 }}
spec:
  {{- if not (and (eq $role "worker") $own.autoscaling.enabled) }}
  replicas: {{ $own.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      annotations: {{ toJson $own.podAnnotations }}
    spec:
      {{- if eq $role "worker" }}
      # Running turns get 20 seconds, and a request to S3 that hangs can take a minute more.
      terminationGracePeriodSeconds: 90
      {{- else }}
      terminationGracePeriodSeconds: {{ add $own.preStopSeconds 20 }}
      {{- end }}
      automountServiceAccountToken: false
      # Kubernetes would otherwise add variables for each Service, with names like TENANTRY_PORT.
      enableServiceLinks: false
      {{- with $.Values.serviceAccountName }}
      serviceAccountName: {{ quote . }}
      {{- end }}
      imagePullSecrets: {{ toJson $.Values.imagePullSecrets }}
      nodeSelector: {{ toJson $own.nodeSelector }}
      tolerations: {{ toJson $own.tolerations }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- $labels | nindent 14 }}
      {{- if $sandbox }}
      # Kubernetes unmasks /proc only in a pod that has its own user namespace.
      hostUsers: false
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: tenantry
          image: {{ $own.image | default $.Values.image | required "Set image to one that is made from deploy/Dockerfile and holds your project in /app." | quote }}
          args: [serve, --role, {{ $role }}, --host, 0.0.0.0, --port, "7400", --data, /data]
          ports:
            - { name: http, containerPort: 7400 }
          envFrom:
            - secretRef: { name: {{ quote $.Values.secret }} }
          env:
            - { name: TENANTRY_CAPACITY, value: {{ $.Values.worker.capacity | toJson | quote }} }
            {{- range $name, $value := $.Values.env }}
            {{- /* Helm would print a large number as 1e+06, and Kubernetes would expand $(NAME). */}}
            - name: {{ quote $name }}
              value: {{ kindIs "string" $value | ternary $value (toJson $value) | replace "$" "$$" | toJson }}
            {{- end }}
          # The port opens once migrations are done, and they get 10 minutes.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 300
          # This one does not ask the database, since a restart would not bring that back.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          {{- if eq $role "gateway" }}
          lifecycle:
            preStop:
              sleep: { seconds: {{ $own.preStopSeconds }} }
          {{- end }}
          resources: {{ toJson $own.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
            {{- if $sandbox }}
            # The runtime's default profiles forbid bubblewrap's namespaces and mounts.
            seccompProfile: {{ toJson $own.sandbox.seccompProfile }}
            appArmorProfile: {{ toJson $own.sandbox.appArmorProfile }}
            # Linux lets a sandbox mount its own /proc only where none of the container's is covered.
            procMount: Unmasked
            {{- end }}
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
            {{- range $.Values.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - { name: data, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
        {{- range $.Values.volumes }}
        - {{ toJson . }}
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $.Release.Name }}-{{ $role }}
  labels: {{- $labels | nindent 4 }}
spec:
  maxUnavailable: 1
  # No pod is ready while the database is down, and that must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- $labels | nindent 6 }}
{{- end }}
{{- end }}
