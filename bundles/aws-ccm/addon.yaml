apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata:
  name: aws-ccm
  labels: {fitout.cluster.x-k8s.io/infrastructure: aws}
spec:
  description: The AWS cloud controller manager, which initialises nodes and makes load balancers
  namespace: kube-system
  role: ccm
  bootstrap: true
  # Some upstream tags have no image, so a row is never computed.
  versions:
    - {version: v1.36.1, kubernetes: ">=1.36 <1.37"}
    - {version: v1.35.2, kubernetes: ">=1.35 <1.36"}
    - {version: v1.34.3, kubernetes: ">=1.34 <1.35"}
    - {version: v1.33.4, kubernetes: ">=1.33 <1.34"}
    - {version: v1.32.8, kubernetes: ">=1.32 <1.33"}
    - {version: v1.31.9, kubernetes: ">=1.31 <1.32"}
    - {version: v1.30.10, kubernetes: ">=1.30 <1.31"}
  # The controller built into RKE2 and k3s knows nothing of AWS, so it earns a warning and not a skip.
  skip: |
    {{- if ne .Facts.Infrastructure "aws" -}}
    the cluster is not on AWS: its infrastructure is {{ .Facts.Infrastructure | default "not given" }}
    {{- else if .Facts.SharedNodes -}}
    the cluster runs on its host's nodes
    {{- else if eq .Facts.CCM "unknown" -}}
    fitout cannot tell whether {{ .Facts.Distribution }} runs a cloud controller manager; if it does not, annotate the Cluster with facts.fitout.cluster.x-k8s.io/ccm=none
    {{- else if not (has .Facts.CCM (list "" "rke2" "k3s")) -}}
    the cluster already has a cloud controller manager: {{ .Facts.CCM }}
    {{- end -}}
  warn: |
    {{- if eq .Facts.CCM "rke2" -}}
    RKE2's own cloud controller is on and will claim the nodes; in the control plane's serverConfig, set cloudProviderName to external and add cloudController to disableComponents.kubernetesComponents
    {{- else if eq .Facts.CCM "k3s" -}}
    k3s's own cloud controller is on and will claim the nodes; in the control plane's serverConfig, set disableCloudController to true
    {{- end -}}
  healthChecks:
    - apiVersion: v1
      kind: Node
      selector: {}
      readyWhen: >-
        has(self.spec.providerID) &&
        !self.spec.?taints.orValue([]).exists(t, t.key == 'node.cloudprovider.kubernetes.io/uninitialized')
      gracePeriod: 5m
  images:
    - repository: registry.k8s.io/provider-aws/cloud-controller-manager
  values:
    image:
      repository: registry.k8s.io/provider-aws/cloud-controller-manager
    extraArgs: []
    env: []
    nodeSelector: {}
    resources:
      requests: {cpu: 200m}
  steps:
    - name: controller
      manifests:
        - {configMap: aws-ccm, template: true}
