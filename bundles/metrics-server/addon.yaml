apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata:
  name: metrics-server
spec:
  description: The API of pods' and nodes' usage, for kubectl top and autoscalers
  namespace: kube-system
  dependsOn: [ccm, cni]
  versions:
    - {version: 3.13.1}
  skip: |
    {{- if .Facts.SharedNodes -}}
    the cluster runs on its host's nodes, whose metrics come from there
    {{- else if eq .Facts.MetricsServer "unknown" -}}
    fitout cannot tell whether {{ .Facts.Distribution }} brings its own metrics-server; if it does not, annotate the Cluster with facts.fitout.cluster.x-k8s.io/metrics-server=none
    {{- else if .Facts.MetricsServer -}}
    {{ .Facts.Distribution | default "the cluster" }} brings its own metrics-server
    {{- end -}}
  healthChecks:
    # It is available only if the API server can reach the pod.
    - apiVersion: apiregistration.k8s.io/v1
      kind: APIService
      name: v1beta1.metrics.k8s.io
      readyWhen: self.status.conditions.exists(c, c.type == 'Available' && c.status == 'True')
    - {apiVersion: apps/v1, kind: Deployment, namespace: kube-system, name: metrics-server}
  rivals:
    - {apiVersion: apiregistration.k8s.io/v1, kind: APIService, name: v1beta1.metrics.k8s.io}
    - {apiVersion: apps/v1, kind: Deployment, namespace: metrics-server, name: metrics-server}
  excludes:
    # RKE2 would keep writing the APIService.
    - {apiVersion: apps/v1, kind: Deployment, namespace: kube-system, name: rke2-metrics-server}
  images:
    - repository: registry.k8s.io/metrics-server/metrics-server
    - repository: registry.k8s.io/autoscaling/addon-resizer
  valuesTemplate: |
    {{- /* Elsewhere a kubelet signs its own certificate, unless something approves its requests. */}}
    args: [{{ if not (has .Facts.Distribution (list "rke2" "k3s" "k0s" "k0smotron" "eks")) }}--kubelet-insecure-tls{{ end }}]
    {{- if and (eq .Facts.Distribution "eks") (not .Facts.CNI) }}
    {{- /* EKS's API server reaches only addresses of the VPC. The chart's port is the kubelet's. */}}
    hostNetwork: {enabled: true}
    containerPort: 10251
    updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 1}}
    {{- end }}
    {{- with .ImageRegistry }}
    image: {repository: {{ printf "%s/metrics-server/metrics-server" . | toJson }}}
    addonResizer:
      image: {repository: {{ printf "%s/autoscaling/addon-resizer" . | toJson }}}
    {{- end }}
  steps:
    - name: chart
      releaseName: metrics-server
      helm: {repo: "https://kubernetes-sigs.github.io/metrics-server", chart: metrics-server}
