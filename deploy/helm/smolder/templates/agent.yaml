{{- $it := dict "root" . "role" "agent" -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "smolder.metadata" $it | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "smolder.selector" $it | nindent 6 }}
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      {{- include "smolder.podMetadata" $it | nindent 6 }}
    spec:
      {{- include "smolder.pod" $it | nindent 6 }}
      # To see every process, and to read the runtime's records through process 1.
      hostPID: true
      containers:
        - {{ include "smolder.container" $it | indent 10 | trim }}
            - --db=/var/lib/smolder/store/smolder.db
            - --user=65520
            - --label=host=$(NODE_NAME)
            {{- with .Values.clickhouse.url }}
            - {{ print "--ship-to=" . | quote }}
            {{- end }}
            {{- include "smolder.settings" .Values.agent.settings | indent 12 }}
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: { fieldPath: spec.nodeName }
          securityContext:
            # Kubernetes gives capabilities to root alone. The server gives up both before it serves.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile:
              {{- toYaml .Values.agent.seccompProfile | nindent 14 }}
            # The runtimes' own profile and type forbid reading processes outside the container.
            appArmorProfile: { type: Unconfined }
            seLinuxOptions: { type: spc_t }
            capabilities:
              drop: [ALL]
              add:
                - BPF
                - PERFMON
                - SYS_PTRACE # other processes' memory and files
                - CHECKPOINT_RESTORE # the files that they have mapped
                - DAC_READ_SEARCH # whoever owns those
                - SYSLOG # the addresses of the kernel's functions
                - CHOWN # these three make the server and its store another user's
                - SETUID
                - SETGID
                {{- if include "smolder.needsSysAdmin" . }}
                - SYS_ADMIN # given up after the start, where kernel.perf_event_paranoid allows
                {{- end }}
      volumes:
        - name: store
          hostPath: { path: {{ .Values.agent.storePath | quote }}, type: DirectoryOrCreate }
        - {{ include "smolder.secrets" $it | indent 10 | trim }}
