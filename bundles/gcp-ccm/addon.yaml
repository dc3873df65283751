apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata:
  name: gcp-ccm
  labels: {fitout.cluster.x-k8s.io/infrastructure: gcp}
spec:
  description: The Google Cloud controller manager, which initialises nodes and makes load balancers
  namespace: kube-system
  role: ccm
  bootstrap: true
  # Most upstream tags have no image, and there is no v31. A controller may be one minor behind the API server.
  versions:
    - {version: v36.0.7, kubernetes: ">=1.36 <1.37"}
    - {version: v35.0.2, kubernetes: ">=1.35 <1.36"}
    - {version: v34.2.0, kubernetes: ">=1.34 <1.35"}
    - {version: v33.4.0, kubernetes: ">=1.33 <1.34"}
    - {version: v32.2.5, kubernetes: ">=1.32 <1.33"}
    - {version: v30.0.0, kubernetes: ">=1.30 <1.32"}
  skip: |
    {{- if ne .Facts.Infrastructure "gcp" -}}
    the cluster is not on Google Cloud: its infrastructure is {{ .Facts.Infrastructure | default "not given" }}
    {{- else if .Facts.SharedNodes -}}
    the cluster runs on its host's nodes
    {{- else if eq .Facts.CCM "unknown" -}}
    fitout cannot tell whether {{ .Facts.Distribution }} runs a cloud controller manager; if it does not, annotate the Cluster with facts.fitout.cluster.x-k8s.io/ccm=none
    {{- else if not (has .Facts.CCM (list "" "rke2" "k3s")) -}}
    the cluster already has a cloud controller manager: {{ .Facts.CCM }}
    {{- else if .Facts.OpenShift -}}
    the cluster is OpenShift, which brings its own cloud controller manager
    {{- else if eq .Facts.CloudProvider "gce" -}}
    the control plane uses the in-tree cloud provider gce, which Kubernetes 1.31 and later lack; set cloud-provider to external for every kubelet and the controller manager
    {{- end -}}
  warn: |
    {{- if eq .Facts.CCM "rke2" }}
    RKE2's own cloud controller is on and will claim the nodes; in the control plane's serverConfig, set cloudProviderName to external and add cloudController to disableComponents.kubernetesComponents
    {{- else if eq .Facts.CCM "k3s" }}
    k3s's own cloud controller is on and will claim the nodes; in the control plane's serverConfig, set disableCloudController to true
    {{- else if and (eq .Facts.Distribution "kubeadm") (not .Facts.CloudProvider) }}
    the control plane shows no cloud-provider argument, and only nodes whose kubelet has cloud-provider=external get a providerID; add that to every kubeletExtraArgs, or annotate the Cluster with facts.fitout.cluster.x-k8s.io/cloud-provider=external if it is set elsewhere
    {{- end }}
  healthChecks:
    - apiVersion: v1
      kind: Node
      selector: {}
      readyWhen: >-
        has(self.spec.providerID) &&
        !self.spec.?taints.orValue([]).exists(t, t.key == 'node.cloudprovider.kubernetes.io/uninitialized')
      gracePeriod: 5m
  rivals:
    - {apiVersion: apps/v1, kind: Deployment, namespace: kube-system, name: cloud-controller-manager}
  images:
    - repository: registry.k8s.io/cloud-provider-gcp/cloud-controller-manager
  values:
    image:
      repository: registry.k8s.io/cloud-provider-gcp/cloud-controller-manager
    cidrAllocator: ""
    cloudConfig: {}
    extraArgs: []
    env: []
    nodeSelector: {}
    resources:
      requests: {cpu: 200m}
  steps:
    - name: controller
      manifests:
        - {configMap: gcp-ccm, template: true}
