{{- if .Values.reader.enabled -}}
{{- $it := dict "root" . "role" "reader" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "smolder.metadata" $it | nindent 2 }}
spec:
  replicas: 1
  selector:
    matchLabels:
      {{- include "smolder.selector" $it | nindent 6 }}
  template:
    metadata:
      {{- include "smolder.podMetadata" $it | nindent 6 }}
    spec:
      {{- include "smolder.pod" $it | nindent 6 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65520
        runAsGroup: 65520
        fsGroup: 65520
        seccompProfile: { type: RuntimeDefault }
      containers:
        - {{ include "smolder.container" $it | indent 10 | trim }}
            - --no-collect
            - {{ required "reader.enabled needs clickhouse.url" .Values.clickhouse.url | print "--fleet=" | quote }}
            {{- include "smolder.settings" .Values.reader.settings | indent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
      volumes:
        - name: store
          emptyDir: {}
        - {{ include "smolder.secrets" $it | indent 10 | trim }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "smolder.metadata" $it | nindent 2 }}
spec:
  type: {{ .Values.reader.serviceType }}
  selector:
    {{- include "smolder.selector" $it | nindent 4 }}
  ports:
    - { name: http, port: 7451, targetPort: http }
{{- end }}
