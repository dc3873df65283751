image:
  # No image is published. Build and push one with "make image", and name it here.
  repository: localhost/fitout
  # Defaults to the chart's appVersion.
  tag: ""
  # sha256:..., which wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Replicas elect a leader; the others stand by.
replicas: 1

# Who creates Fleet Clusters: standalone, rancher or existing. Empty detects it.
registration: ""
# Put each Cluster's labels, class and templateValues on its Fleet Cluster, and keep a ClusterGroup per class.
clusterData: true
# Let Bundles in a class's namespace reach every Fleet Cluster in a namespace where the class is used.
mapClassNamespaces: false
# Register only the clusters that get add-ons.
registerOnlyWithAddons: false
# What a chart becomes: HelmOp, HelmApp or Bundle. Empty detects it.
helmKind: ""
# Let clusters with the same content share a Bundle or HelmOp. It costs far less with hundreds of clusters in a workspace.
shareFleetObjects: false
# The URL of a mirror that holds every chart and manifest.
mirror: ""
# Hosts or URL prefixes that sources may come from. Empty allows any.
allowSources: []
# Handle only the Clusters and sets of this namespace, or of a list of them. Include those of their ClusterClasses.
watchNamespace: ""
# Handle only the Clusters and sets whose label cluster.x-k8s.io/watch-filter has this value.
watchFilter: ""
# How many clusters are handled at a time.
concurrency: 16
logVerbosity: 0
# More flags of "fitout manager", and more variables, such as HTTPS_PROXY.
extraArgs: []
extraEnv: []

# The limit covers the manager and up to four render processes of at most 512 MiB each.
resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 3Gi}
# The manager's own share of that limit (GOMEMLIMIT). Raise both together.
goMemoryLimit: 900MiB

cache:
  # The emptyDir that holds downloaded charts and manifests.
  sizeLimit: 2Gi
# For example a private certificate authority, mounted under /etc/ssl/certs.
extraVolumes: []
extraVolumeMounts: []

# Labels for every object of the chart.
commonLabels: {}
podLabels: {}
podAnnotations: {}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
affinity: {}
tolerations:
  - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}

crds:
  # Install and upgrade the CRDs with the chart. Removing the chart never removes them.
  install: true

upgradeGate:
  # Admission policies that warn of, or refuse, a Kubernetes upgrade which an add-on cannot follow. One release's serve all.
  enabled: true
  # More kinds of control plane, as PLURAL.GROUP. All of controlplane.cluster.x-k8s.io, AKS, GKE and vcluster are covered.
  extraControlPlanes: []

rbac:
  # Add reading fitout's kinds to Kubernetes' view role, and writing Addons and AddonSets to edit and admin.
  aggregateToDefaultRoles: true
  # API groups of providers outside {infrastructure,controlplane,bootstrap}.cluster.x-k8s.io, which the manager may then read.
  providerGroups: []

# Both need the Prometheus operator's CRDs.
serviceMonitor:
  enabled: false
  interval: 1m
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
# A ConfigMap for the sidecar of Grafana's chart. Its queries need the ServiceMonitor.
grafanaDashboard:
  enabled: false
  # Where the sidecar looks, if not in the release's namespace.
  namespace: ""
  # Left empty, they are grafana_dashboard: "1", which the sidecar looks for by default.
  labels: {}
