{{- if not .Values.tokens.existingSecret -}}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "smolder.name" .)).data | default dict -}}
apiVersion: v1
kind: Secret
metadata:
  {{- include "smolder.metadata" (dict "root" .) | nindent 2 }}
data:
  {{- range list "token" "read-token" }}
  {{ . }}: {{ get $kept . | default (randAlphaNum 48 | b64enc) | quote }}
  {{- end }}
{{- end }}
