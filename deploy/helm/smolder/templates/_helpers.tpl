{{/* Those that take a dict are given `root`, and `role`: "agent" or "reader". */}}

{{- define "smolder.name" -}}
{{- $name := contains "smolder" .Release.Name | ternary .Release.Name (print .Release.Name "-smolder") -}}
{{- $name | trunc 56 | trimSuffix "-" -}}
{{- end -}}

{{- define "smolder.tokens" -}}
{{- .Values.tokens.existingSecret | default (include "smolder.name" .) -}}
{{- end -}}

{{- define "smolder.scheme" -}}
{{- empty .Values.tls.existingSecret | ternary "http" "https" -}}
{{- end -}}

{{- define "smolder.selector" -}}
app.kubernetes.io/name: smolder
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
{{- with .role }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end -}}

{{- define "smolder.metadata" -}}
name: {{ include "smolder.name" .root }}{{ with .role }}-{{ . }}{{ end }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- include "smolder.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .root.Release.Service }}
{{- end -}}

{{/* Helm reads numbers as floats, which it would print as 1e+06. */}}
{{- define "smolder.text" -}}
{{- kindIs "string" . | ternary . (toJson .) -}}
{{- end -}}

{{- define "smolder.credentials" -}}
{{- (index .root.Values .role).credentialsSecret | default .root.Values.clickhouse.credentialsSecret -}}
{{- end -}}

{{- define "smolder.podMetadata" -}}
{{- $annotations := deepCopy (index .root.Values .role).podAnnotations -}}
{{- if .root.Values.prometheus.annotations -}}
{{- $annotations = merge $annotations (dict "prometheus.io/scrape" "true" "prometheus.io/port" "7451" "prometheus.io/scheme" (include "smolder.scheme" .root)) -}}
{{- end -}}
labels:
  {{- include "smolder.selector" . | nindent 2 }}
{{- with $annotations }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end -}}

{{/* What both roles' pods have, but for their containers and volumes. */}}
{{- define "smolder.pod" -}}
{{- $own := index .root.Values .role -}}
automountServiceAccountToken: false
enableServiceLinks: false
# The daemon stores and ships its last bucket as it stops.
terminationGracePeriodSeconds: 90
nodeSelector:
  {{- merge (deepCopy $own.nodeSelector) (dict "kubernetes.io/os" "linux") | toYaml | nindent 2 }}
tolerations: {{ toJson $own.tolerations }}
{{- with $own.priorityClassName }}
priorityClassName: {{ . | quote }}
{{- end }}
{{- with .root.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
{{- end -}}

{{/* What both roles' containers have. It ends in their arguments, so that a role can add more. */}}
{{- define "smolder.container" -}}
{{- $values := .root.Values -}}
{{- $own := index $values .role -}}
{{- $scheme := include "smolder.scheme" .root | upper -}}
name: smolder
image: "{{ $values.image.repository }}:{{ include "smolder.text" ($values.image.tag | default .root.Chart.AppVersion) }}"
imagePullPolicy: {{ $values.image.pullPolicy }}
ports:
  - { name: http, containerPort: 7451 }
startupProbe:
  httpGet: { path: /healthz, port: http, scheme: {{ $scheme }} }
  periodSeconds: 5
  timeoutSeconds: 5
  failureThreshold: 60
livenessProbe:
  httpGet: { path: /healthz, port: http, scheme: {{ $scheme }} }
  periodSeconds: 30
  timeoutSeconds: 10
  failureThreshold: 4
readinessProbe:
  httpGet: { path: /readyz, port: http, scheme: {{ $scheme }} }
  timeoutSeconds: 5
terminationMessagePolicy: FallbackToLogsOnError
resources:
  {{- toYaml $own.resources | nindent 2 }}
volumeMounts:
  - { name: store, mountPath: /var/lib/smolder }
  - { name: secrets, mountPath: /etc/smolder/secrets, readOnly: true }
args:
  - --listen=0.0.0.0:7451
  - --token-file=/etc/smolder/secrets/token
  - --read-token-file=/etc/smolder/secrets/read-token
  {{- if $values.tls.existingSecret }}
  - --tls-cert=/etc/smolder/secrets/tls.crt
  - --tls-key=/etc/smolder/secrets/tls.key
  {{- end }}
  {{- if include "smolder.credentials" . }}
  - --clickhouse-credentials=/etc/smolder/secrets/clickhouse
  {{- end }}
  {{- if $values.clickhouse.caSecret }}
  - --clickhouse-ca=/etc/smolder/secrets/ca.crt
  {{- end }}
{{- end -}}

{{/* They come last, so that they win. The kubelet would expand a $(NAME) in them. */}}
{{- define "smolder.settings" -}}
{{- range $name, $value := . }}
{{- range kindIs "slice" $value | ternary $value (list $value) }}
- {{ printf "--%s=%s" $name (include "smolder.text" . | replace "$" "$$") | quote }}
{{- end }}
{{- end }}
{{- end -}}

{{- define "smolder.secrets" -}}
name: secrets
projected:
  defaultMode: 288 # 0440
  sources:
    - secret:
        name: {{ include "smolder.tokens" .root }}
        items:
          - { key: token, path: token }
          - { key: read-token, path: read-token }
    {{- with .root.Values.tls.existingSecret }}
    - secret:
        name: {{ . | quote }}
        items:
          - { key: tls.crt, path: tls.crt }
          - { key: tls.key, path: tls.key }
    {{- end }}
    {{- with include "smolder.credentials" . }}
    - secret:
        name: {{ . | quote }}
        items:
          - { key: credentials, path: clickhouse }
    {{- end }}
    {{- with .root.Values.clickhouse.caSecret }}
    - secret:
        name: {{ . | quote }}
        items:
          - { key: ca.crt, path: ca.crt, mode: 292 } # 0444: it is read after root is given up
    {{- end }}
{{- end -}}

{{/*
Not empty if the agent gets CAP_SYS_ADMIN. Debian's and Ubuntu's kernels let nothing sample without
it. A tool that only renders the chart sees no nodes, and gets what works on all of them.
*/}}
{{- define "smolder.needsSysAdmin" -}}
{{- if kindIs "bool" .Values.agent.sysAdmin -}}
  {{- if .Values.agent.sysAdmin }}yes{{ end -}}
{{- else -}}
  {{- range (lookup "v1" "Node" "" "").items -}}
    {{- if dig "status" "nodeInfo" "osImage" "" . | regexMatch "^$|Debian|Ubuntu" }}yes{{ end -}}
  {{- else -}}
    yes
  {{- end -}}
{{- end -}}
{{- end }}
