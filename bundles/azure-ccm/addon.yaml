apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata:
  name: azure-ccm
  labels: {fitout.cluster.x-k8s.io/infrastructure: azure}
spec:
  description: The Azure cloud controller manager and cloud node manager, which initialise nodes and make load balancers
  namespace: kube-system
  role: ccm
  bootstrap: true
  # These are the images' tags. One chart serves them all.
  versions:
    - {version: v1.36.0, kubernetes: ">=1.36 <1.37"}
    - {version: v1.35.4, kubernetes: ">=1.35 <1.36"}
    - {version: v1.34.9, kubernetes: ">=1.34 <1.35"}
    - {version: v1.33.12, kubernetes: ">=1.33 <1.34"}
    - {version: v1.32.17, kubernetes: ">=1.32 <1.33"}
    - {version: v1.31.12, kubernetes: ">=1.31 <1.32"}
    - {version: v1.30.15, kubernetes: ">=1.30 <1.31"}
  skip: |
    {{- if ne .Facts.Infrastructure "azure" -}}
    the cluster is not on Azure: its infrastructure is {{ .Facts.Infrastructure | default "not given" }}
    {{- else if .Facts.SharedNodes -}}
    the cluster runs on its host's nodes
    {{- else if eq .Facts.CCM "unknown" -}}
    fitout cannot tell whether {{ .Facts.Distribution }} runs a cloud controller manager; if it does not, annotate the Cluster with facts.fitout.cluster.x-k8s.io/ccm=none
    {{- else if not (has .Facts.CCM (list "" "rke2" "k3s")) -}}
    the cluster already has a cloud controller manager: {{ .Facts.CCM }}
    {{- else if .Facts.OpenShift -}}
    the cluster is OpenShift, which brings its own cloud controller manager
    {{- else if eq .Facts.CloudProvider "azure" -}}
    the control plane uses the in-tree cloud provider azure, which Kubernetes 1.30 and later lack; set cloud-provider to external for every kubelet and the controller manager
    {{- end -}}
  warn: |
    {{- if eq .Facts.CCM "rke2" }}
    RKE2's own cloud controller is on and will claim the nodes; in the control plane's serverConfig, set cloudProviderName to external and add cloudController to disableComponents.kubernetesComponents
    {{- else if eq .Facts.CCM "k3s" }}
    k3s's own cloud controller is on and will claim the nodes; in the control plane's serverConfig, set disableCloudController to true
    {{- else if and (eq .Facts.Distribution "kubeadm") (not .Facts.CloudProvider) }}
    the control plane shows no cloud-provider argument, and only nodes whose kubelet has cloud-provider=external get a providerID; add that to every kubeletExtraArgs, or annotate the Cluster with facts.fitout.cluster.x-k8s.io/cloud-provider=external if it is set elsewhere
    {{- end }}
    {{- $file := dig "cloudControllerManager" "cloudConfig" "/etc/kubernetes/azure.json" .Values }}
    {{- if and $file (not (has $file .Facts.NodeFiles)) }}
    the controller needs {{ $file }}, which is not among the files of {{ ternary "every worker pool" "the control plane" .Facts.Hosted }}; add it from the provider's Secret MACHINE-TEMPLATE-azure-json, or annotate the Cluster with facts.fitout.cluster.x-k8s.io/node-files={{ $file }} if it gets there another way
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
    # The manifests that came before the chart.
    - {apiVersion: v1, kind: Pod, namespace: kube-system, name: cloud-controller-manager}
    - {apiVersion: apps/v1, kind: DaemonSet, namespace: kube-system, name: cloud-controller-manager}
  images:
    - {repository: mcr.microsoft.com/oss/v2/kubernetes/azure-cloud-controller-manager, versions: ">=1.32"}
    - {repository: mcr.microsoft.com/oss/v2/kubernetes/azure-cloud-node-manager, versions: ">=1.32"}
    - {repository: mcr.microsoft.com/oss/kubernetes/azure-cloud-controller-manager, versions: "<1.32"}
    - {repository: mcr.microsoft.com/oss/kubernetes/azure-cloud-node-manager, versions: "<1.32"}
  values:
    cloudControllerManager:
      # The label's value differs between distributions, so a patch asks only that it exists.
      nodeSelector: {node-role.kubernetes.io/control-plane: null, kubernetes.io/os: linux}
      # Two pods cannot share a node's port.
      updateStrategy:
        type: RollingUpdate
        rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
      # A Deployment that tolerated everything would come back to a node that is being drained.
      tolerations:
        - {key: CriticalAddonsOnly, operator: Exists}
        - {key: node-role.kubernetes.io/control-plane, operator: Exists}
        - {key: node-role.kubernetes.io/master, operator: Exists}
        - {key: node-role.kubernetes.io/etcd, operator: Exists}
        - {key: node.kubernetes.io/not-ready, operator: Exists}
        - {key: node.kubernetes.io/network-unavailable, operator: Exists}
        - {key: node.cloudprovider.kubernetes.io/uninitialized, operator: Exists}
        - {key: node.cluster.x-k8s.io/uninitialized, operator: Exists}
        - {key: node.cilium.io/agent-not-ready, operator: Exists}
  valuesTemplate: |
    {{- $registry := .ImageRegistry | default "mcr.microsoft.com" }}
    {{- $repository := print $registry (ternary "/oss/v2/kubernetes" "/oss/kubernetes" (semverCompare ">=1.32.0-0" .Version)) }}
    {{- $cidrs := join "," .Facts.PodCIDRs }}
    infra:
      {{- /* The controller finds the provider's load balancer by this name. */}}
      clusterName: {{ toJson .Cluster.metadata.name }}
    cloudControllerManager:
      imageRepository: {{ toJson $repository }}
      imageTag: {{ toJson .Version }}
      clusterCIDR: {{ toJson $cidrs }}
      {{- /* Two allocators could give two nodes the same range. */}}
      allocateNodeCidrs: {{ and (ne $cidrs "") (not .Facts.NodeCIDRs) | toString | toJson }}
      {{- /* An overlay ignores the routes, but any other network is cut off without them. These two are always overlays. */}}
      configureCloudRoutes: {{ and (ne $cidrs "") (not (has .Facts.CNI (list "canal" "flannel"))) | toString | toJson }}
    cloudNodeManager:
      imageRepository: {{ toJson $repository }}
      imageTag: {{ toJson .Version }}
      {{- with .ImageRegistry }}
      {{- $proxy := printf "%s/oss/v2/kubernetes/azure-health-probe-proxy:v1.34.3" . }}
      healthProbeProxyImage: {{ toJson $proxy }}
      healthProbeProxyImageWindows: {{ toJson $proxy }}
      {{- end }}
  steps:
    - name: controller
      releaseName: cloud-provider-azure
      helm:
        repo: https://raw.githubusercontent.com/kubernetes-sigs/cloud-provider-azure/master/helm/repo
        chart: cloud-provider-azure
        version: 1.36.0
      # These are optional because values can turn either workload off.
      patches:
        - target: {kind: Deployment}
          optional: true
          template: true
          patch: |
            {{- /* On Flatcar the node's /etc/ssl holds links that lead out of it, so it must go beside the image's own and not over it. */}}
            - {op: test, path: /spec/template/spec/containers/0/volumeMounts/1/name, value: ssl-mount}
            - {op: replace, path: /spec/template/spec/containers/0/volumeMounts/1/mountPath, value: /host/ssl}
            - {op: add, path: /spec/template/spec/containers/0/env, value: [{name: SSL_CERT_DIR, value: "/etc/ssl/certs:/host/ssl:/host/ssl/certs"}]}
            {{- if not .Facts.Hosted }}
            - op: add
              path: /spec/template/spec/affinity
              value:
                nodeAffinity:
                  requiredDuringSchedulingIgnoredDuringExecution:
                    nodeSelectorTerms:
                      - matchExpressions:
                          - {key: node-role.kubernetes.io/control-plane, operator: Exists}
            {{- end }}
        # Without kube-proxy, both must find the API server before the CNI runs.
        - optional: true
          template: true
          patch: |
            {{- if .Facts.DirectAPI.Host }}
            apiVersion: apps/v1
            kind: Deployment
            metadata: {name: cloud-controller-manager, namespace: kube-system}
            spec:
              template:
                spec:
                  containers:
                    - name: cloud-controller-manager
                      env:
                        - {name: KUBERNETES_SERVICE_HOST, value: {{ toJson .Facts.DirectAPI.Host }}}
                        - {name: KUBERNETES_SERVICE_PORT, value: {{ int .Facts.DirectAPI.Port | toString | toJson }}}
            {{- end }}
        - optional: true
          template: true
          patch: |
            {{- if .Facts.DirectAPI.Host }}
            apiVersion: apps/v1
            kind: DaemonSet
            metadata: {name: cloud-node-manager, namespace: kube-system}
            spec:
              template:
                spec:
                  containers:
                    - name: cloud-node-manager
                      env:
                        - {name: KUBERNETES_SERVICE_HOST, value: {{ toJson .Facts.DirectAPI.Host }}}
                        - {name: KUBERNETES_SERVICE_PORT, value: {{ int .Facts.DirectAPI.Port | toString | toJson }}}
            {{- end }}
