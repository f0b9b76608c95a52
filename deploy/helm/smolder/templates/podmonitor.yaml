{{- if .Values.prometheus.podMonitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "smolder.metadata" (dict "root" .) | nindent 2 }}
    {{- with .Values.prometheus.podMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  # The example alerts expect the job "smolder".
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "smolder.selector" (dict "root" .) | nindent 6 }}
  podMetricsEndpoints:
    - port: http
      scheme: {{ include "smolder.scheme" . }}
      {{- with .Values.prometheus.podMonitor.tlsConfig }}
      tlsConfig: {{ toJson . }}
      {{- end }}
      authorization:
        credentials: { name: {{ include "smolder.tokens" . }}, key: read-token }
{{- end }}
