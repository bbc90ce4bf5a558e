{{- if and .Values.worker.enabled .Values.worker.autoscaling.enabled }}
{{- $scaling := .Values.worker.autoscaling }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ .Release.Name }}-worker
  labels: {{- include "tenantry.labels" (list . "worker") | nindent 4 }}
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: {{ .Release.Name }}-worker }
  minReplicas: {{ $scaling.minReplicas }}
  maxReplicas: {{ $scaling.maxReplicas }}
  # The larger answer wins. The queue alone is empty whenever there are enough workers, so it would remove busy ones.
  metrics:
    - type: External
      external:
        metric: { name: tenantry_sessions_queued }
        target: { type: AverageValue, averageValue: "{{ $scaling.queuedPerWorker }}" }
    - type: External
      external:
        metric: { name: tenantry_sessions_running }
        target: { type: AverageValue, averageValue: "{{ div (mul .Values.worker.capacity $scaling.runningPercent) 100 | max 1 }}" }
  behavior:
    scaleDown:
      stabilizationWindowSeconds: 600
      policies:
        - { type: Pods, value: 1, periodSeconds: 120 }
{{- end }}
