{{- if .Values.gateway.enabled }}
{{- $labels := include "tenantry.labels" (list . "gateway") }}
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-gateway
  labels: {{- $labels | nindent 4 }}
spec:
  selector: {{- $labels | nindent 4 }}
  ports:
    - { name: http, port: 7400, targetPort: http }
{{- end }}
