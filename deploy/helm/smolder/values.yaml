# docs/kubernetes.md explains these.

image:
  # `make image` gives this name. Push it to your own registry, and name that here.
  repository: localhost/smolder
  tag: "" # the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: []

tokens:
  # A Secret with the keys `token` and `read-token`. Without one, the chart makes up both and keeps
  # them across upgrades. Tools that only render the chart, such as Argo CD, need one.
  existingSecret: ""

tls:
  # A Secret of the type kubernetes.io/tls. With one, the pods serve HTTPS.
  existingSecret: ""

# The daemon on each node.
agent:
  # Lines of smolderd.conf(5). A list repeats a setting.
  settings: {}
  #   frequency: 19
  #   exclude: ["service=kube-system/.*"]

  # The folder on each node that keeps its store.
  storePath: /var/lib/smolder-agent

  # Whether it gets CAP_SYS_ADMIN: true, false or auto. With auto, it does not if Helm can see the
  # nodes, and none of them runs Debian or Ubuntu.
  sysAdmin: auto

  seccompProfile:
    type: RuntimeDefault

  # The memory limit has room for the daemon's default budgets all at once.
  resources:
    requests: { cpu: 20m, memory: 128Mi }
    limits: { cpu: "2", memory: 3Gi }
  nodeSelector: {}
  tolerations:
    - operator: Exists
  priorityClassName: ""
  podAnnotations: {}

# With a URL, each node also ships its profiles there.
clickhouse:
  url: ""
  credentialsSecret: "" # whose key `credentials` holds USER:PASSWORD
  caSecret: "" # whose key `ca.crt` holds the certificates to trust

# One daemon that answers for all nodes, from ClickHouse, behind a Service.
reader:
  enabled: false
  settings: {}
  credentialsSecret: "" # if it has an account of its own
  serviceType: ClusterIP
  resources:
    requests: { cpu: 20m, memory: 64Mi }
    limits: { cpu: "2", memory: 3Gi }
  nodeSelector: {}
  tolerations: []
  priorityClassName: ""
  podAnnotations: {}

prometheus:
  # Adds prometheus.io/scrape to the pods. The scrape job must send the read token.
  annotations: false
  # Adds a PodMonitor, which sends it, for the Prometheus Operator.
  podMonitor:
    enabled: false
    labels: {}
    tlsConfig: {} # how to check the certificate of `tls`
