apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata:
  name: hcloud-ccm
  labels: {fitout.cluster.x-k8s.io/infrastructure: hetzner}
spec:
  description: The Hetzner cloud controller manager, which initialises cloud and bare-metal nodes and makes load balancers
  namespace: kube-system
  role: ccm
  bootstrap: true
  versions:
    - {version: 1.35.0, kubernetes: ">=1.33 <1.37"}
    - {version: 1.30.1, kubernetes: ">=1.32 <1.33"}
    - {version: 1.29.2, kubernetes: ">=1.31 <1.32"}
    - {version: 1.26.0, kubernetes: ">=1.30 <1.31"}
  skip: |
    {{- if ne .Facts.Infrastructure "hetzner" -}}
    the cluster is not on Hetzner: its infrastructure is {{ .Facts.Infrastructure | default "not given" }}
    {{- else if .Facts.SharedNodes -}}
    the cluster runs on its host's nodes
    {{- else if eq .Facts.CCM "unknown" -}}
    fitout cannot tell whether {{ .Facts.Distribution }} runs a cloud controller manager; if it does not, annotate the Cluster with facts.fitout.cluster.x-k8s.io/ccm=none
    {{- else if not (has .Facts.CCM (list "" "rke2" "k3s")) -}}
    the cluster already has a cloud controller manager: {{ .Facts.CCM }}
    {{- else if not .Facts.CopiedSecret -}}
    the provider copies no Secret with its token to the cluster; if you put one in kube-system yourself, annotate the Cluster with facts.fitout.cluster.x-k8s.io/copied-secret=NAME
    {{- end -}}
  warn: |
    {{- if eq .Facts.CCM "rke2" }}
    RKE2's own cloud controller is on and will claim the nodes; in the control plane's serverConfig, set cloudProviderName to external and add cloudController to disableComponents.kubernetesComponents
    {{- else if eq .Facts.CCM "k3s" }}
    k3s's own cloud controller is on and will claim the nodes; in the control plane's serverConfig, set disableCloudController to true
    {{- else if and (eq .Facts.Distribution "kubeadm") (not .Facts.CloudProvider) }}
    the control plane shows no cloud-provider argument, and only nodes whose kubelet has cloud-provider=external get a providerID; add that to every kubeletExtraArgs, or annotate the Cluster with facts.fitout.cluster.x-k8s.io/cloud-provider=external if it is set elsewhere
    {{- end }}
    {{- $annotation := "capi.syself.com/use-hrobot-provider-id-for-baremetal" }}
    {{- if and .Facts.BareMetal (ne (dig "metadata" "annotations" "capi.syself.com/use-hrobot-provider-id-for-baremetal" "" .InfraCluster | trim) "true") }}
    new bare-metal Machines will never find their Nodes, as the provider expects the providerID hcloud://bm-N and this controller writes hrobot://N; annotate the HetznerCluster or its template with {{ $annotation }}=true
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
    # Syself's fork, under the release name in the provider's guide.
    - {apiVersion: apps/v1, kind: Deployment, namespace: kube-system, name: ccm-ccm-hetzner}
    - {apiVersion: apps/v1, kind: Deployment, namespace: kube-system, name: ccm-ccm-hcloud}
  images:
    - repository: docker.io/hetznercloud/hcloud-cloud-controller-manager
  values:
    # On the host's network, the metrics would be open on a public address.
    monitoring: {enabled: false}
    # A Deployment that tolerated everything would come back to a node that is being drained.
    additionalTolerations:
      - {key: node-role.kubernetes.io/etcd, operator: Exists}
      - {key: node.kubernetes.io/not-ready, operator: Exists}
      - {key: node.kubernetes.io/network-unavailable, operator: Exists}
      - {key: node.cloudprovider.kubernetes.io/uninitialized, operator: Exists}
      - {key: node.cluster.x-k8s.io/uninitialized, operator: Exists}
      - {key: node.cilium.io/agent-not-ready, operator: Exists}
  valuesTemplate: |
    {{- /* The provider's copy has the name and the keys of its own Secret. These defaults are its CRD's. */}}
    {{- $secret := .Facts.CopiedSecret }}
    {{- $keys := dig "spec" "hetznerSecretRef" "key" (dict) .InfraCluster }}
    {{- $private := dig "spec" "hcloudNetwork" "enabled" false .InfraCluster }}
    {{- $location := dig "spec" "controlPlaneRegions" (list) .InfraCluster | first }}
    env:
      HCLOUD_TOKEN:
        valueFrom:
          secretKeyRef: {name: {{ toJson $secret }}, key: {{ get $keys "hcloudToken" | default "hcloud-token" | toJson }}}
      {{- if .Facts.BareMetal }}
      ROBOT_USER:
        valueFrom:
          secretKeyRef: {name: {{ toJson $secret }}, key: {{ get $keys "hetznerRobotUser" | default "hetzner-robot-user" | toJson }}, optional: false}
      ROBOT_PASSWORD:
        valueFrom:
          secretKeyRef: {name: {{ toJson $secret }}, key: {{ get $keys "hetznerRobotPassword" | default "hetzner-robot-password" | toJson }}, optional: false}
      {{- end }}
      HCLOUD_INSTANCES_ADDRESS_FAMILY: {value: {{ ternary "dualstack" (first .Facts.IPFamilies) (gt (len .Facts.IPFamilies) 1) | toJson }}}
      {{- with $location }}
      HCLOUD_LOAD_BALANCERS_LOCATION: {value: {{ toJson . }}}
      {{- end }}
      {{- if $private }}
      {{- /* Routes can work only for pods inside the network's range, and there a CNI may rely on them. A range is inside another if its bits begin with the other's. */}}
      {{- $ranges := prepend .Facts.PodCIDRs (dig "spec" "hcloudNetwork" "cidrBlock" "" .InfraCluster | default "10.0.0.0/16") }}
      {{- $bits := list }}
      {{- range $ranges }}
        {{- $text := "" }}
        {{- range splitList "/" . | first | splitList "." }}{{ $text = printf "%s%08b" $text (atoi .) }}{{ end }}
        {{- $bits = append $bits (trunc (splitList "/" . | last | atoi) $text) }}
      {{- end }}
      {{- $inside := and (eq (len $bits) 2) (hasPrefix (first $bits) (last $bits)) }}
      {{- /* The controller refuses them beside bare metal. */}}
      HCLOUD_NETWORK_ROUTES_ENABLED: {value: {{ and $inside (not .Facts.BareMetal) | toString | toJson }}}
      {{- if .Facts.BareMetal }}
      {{- /* The check asks a metadata service that only cloud servers have. */}}
      HCLOUD_NETWORK_DISABLE_ATTACHED_CHECK: {value: "true"}
      {{- end }}
      {{- end }}
      {{- if .Facts.DirectAPI.Host }}
      KUBERNETES_SERVICE_HOST: {value: {{ toJson .Facts.DirectAPI.Host }}}
      KUBERNETES_SERVICE_PORT: {value: {{ int .Facts.DirectAPI.Port | toString | toJson }}}
      {{- end }}
    robot:
      enabled: {{ ne .Facts.BareMetal "" | toJson }}
    {{- if $private }}
    networking:
      enabled: true
      {{- range .Facts.PodCIDRs }}
      {{- if not (contains ":" .) }}
      clusterCIDR: {{ toJson . }}
      {{- break }}
      {{- end }}
      {{- end }}
      network:
        valueFrom:
          secretKeyRef: {name: {{ toJson $secret }}, key: network}
    {{- end }}
    {{- if not .Facts.Hosted }}
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
            - matchExpressions:
                - {key: node-role.kubernetes.io/control-plane, operator: Exists}
    {{- end }}
    {{- with .ImageRegistry }}
    image:
      repository: {{ printf "%s/hetznercloud/hcloud-cloud-controller-manager" . | toJson }}
    {{- end }}
  steps:
    - name: controller
      # The selector has the release's name, and this is the one in Hetzner's guide.
      releaseName: hccm
      helm: {repo: "https://charts.hetzner.cloud", chart: hcloud-cloud-controller-manager}
      patches:
        # The chart uses the host's network only with a private network, but the controller must run before any CNI.
        - target: {kind: "Deployment|DaemonSet"}
          patch: |
            - {op: add, path: /spec/template/spec/hostNetwork, value: true}
        # Two pods cannot share a node's port.
        - target: {kind: Deployment}
          optional: true
          patch: |
            - {op: add, path: /spec/strategy, value: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}}
