apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata:
  name: cilium
spec:
  description: The Cilium pod network, which also stands in for a missing kube-proxy
  # Talos, RKE2 and Cluster API's own classes exempt this namespace from Pod Security.
  namespace: kube-system
  role: cni
  bootstrap: true
  upgradeOrder: Before
  # 1.19 comes before 1.20, so that a cluster on 1.18 meets it when Kubernetes reaches 1.34.
  versions:
    - {version: 1.19.6, kubernetes: ">=1.31 <1.35"}
    - {version: 1.20.0, kubernetes: ">=1.33 <1.37"}
    - {version: 1.18.12, kubernetes: ">=1.30 <1.34"}
    - {version: 1.17.18, kubernetes: ">=1.30 <1.33"}
  maxMinorStep: 1
  skip: |
    {{- if .Facts.SharedNodes -}}
    the cluster runs on its host's nodes and uses their network
    {{- else if eq .Facts.CNI "unknown" -}}
    fitout cannot tell whether {{ .Facts.Distribution }} brings its own CNI; if it does not, annotate the Cluster with facts.fitout.cluster.x-k8s.io/cni=none
    {{- else if .Facts.CNI -}}
    {{ .Facts.Distribution | default "the cluster" }} brings its own CNI: {{ .Facts.CNI }}
    {{- else if .Facts.OpenShift -}}
    the cluster is OpenShift, which needs Cilium's own operator for it
    {{- end -}}
  warn: |
    {{- $values := .Values }}
    {{- $needs := dict }}
    {{- $cloudRoutes := or (dig "enabled" false (get $values "eni" | default dict)) (dig "enabled" false (get $values "gke" | default dict)) }}
    {{- $tunnel := eq (get $values "routingMode" | default (ternary "native" "tunnel" $cloudRoutes)) "tunnel" }}
    {{- if $tunnel }}
      {{- $geneve := eq (toString (get $values "tunnelProtocol")) "geneve" }}
      {{- $port := get $values "tunnelPort" | default (ternary 6081 8472 $geneve) | int }}
      {{- $_ := set $needs (printf "udp %d (%s)" $port (ternary "Geneve" "VXLAN" $geneve)) (list "udp" $port) }}
    {{- end }}
    {{- if ne (toString (get $values "healthChecking")) "false" }}{{ $_ := set $needs "tcp 4240 (health checks)" (list "tcp" 4240) }}{{ end }}
    {{- if get (get (get $values "hubble" | default dict) "relay" | default dict) "enabled" }}{{ $_ := set $needs "tcp 4244 (Hubble)" (list "tcp" 4244) }}{{ end }}
    {{- $encryption := get $values "encryption" | default dict }}
    {{- if get $encryption "enabled" }}
      {{- $type := get $encryption "type" | default "ipsec" }}
      {{- if eq $type "wireguard" }}{{ $_ := set $needs "udp 51871 (WireGuard)" (list "udp" 51871) }}{{ end }}
      {{- if eq $type "ipsec" }}{{ $_ := set $needs "protocol 50 (IPsec)" (list "50" 0) }}{{ end }}
    {{- end }}
    {{- $closed := list }}
    {{- range $name, $need := $needs }}
      {{- $open := false }}
      {{- range $.Facts.CNIIngressRules }}
        {{- if and (has .Protocol (list "all" (first $need))) (le (int .FromPort) (last $need)) (ge (int .ToPort) (last $need)) }}
          {{- $open = true }}
        {{- end }}
      {{- end }}
      {{- if not $open }}{{ $closed = append $closed $name }}{{ end }}
    {{- end }}
    {{- if $closed -}}
    Cilium needs {{ join ", " $closed }} between nodes;
      {{- if eq .Facts.Infrastructure "aws" }} add that to spec.network.cni.cniIngressRules of the AWSCluster or its template
      {{- else if eq .Facts.Infrastructure "openstack" }} add ingress rules with remoteManagedGroups [controlplane, worker] to spec.managedSecurityGroups.allNodesSecurityGroupRules (clusterNodesSecurityGroupRules in v1beta2) of the OpenStackCluster or its template
      {{- else }} open that, and add it to the Cluster's annotation facts.fitout.cluster.x-k8s.io/cni-ingress-rules
      {{- end }}
    {{- end }}
    {{- $ipam := get $values "ipam" | default dict }}
    {{- if eq (get $ipam "mode" | default "cluster-pool") "cluster-pool" }}
      {{- $pools := get $ipam "operator" | default dict }}
      {{- range $family := list "IPv4" "IPv6" }}
        {{- $mask := get $pools (printf "clusterPool%sMaskSize" $family) | int }}
        {{- $cidrs := get $pools (printf "clusterPool%sPodCIDRList" $family) | default list | toStrings }}
        {{- $nodes := 0 }}
        {{- range $cidrs }}
          {{- $bits := sub $mask (splitList "/" . | last | atoi) }}
          {{- if ge $bits 0 }}{{ $nodes = add $nodes (index (list 1 2 4 8) (min $bits 3)) }}{{ end }}
        {{- end }}
        {{- if and $cidrs $mask (lt $nodes 8) }}
    Cilium gives each node a /{{ $mask }}, so {{ join ", " $cidrs }} has room for {{ $nodes }} nodes; before the first install, widen the pod CIDR or set ipam.operator.clusterPool{{ $family }}MaskSize
        {{- end }}
      {{- end }}
    {{- end }}
    {{- if and $tunnel (not (contains "." (join "," .Facts.PodCIDRs))) (semverCompare "<1.18.0-0" .Version) }}
    Cilium {{ .Version }} has no tunnels over IPv6; take 1.18 or later, or set routingMode: native
    {{- end }}
    {{- if and (not .Facts.KubeProxy) (ne (toString (get $values "kubeProxyReplacement")) "true") }}
    the cluster has no kube-proxy and kubeProxyReplacement is off, so no Service will work; take that value out
    {{- end -}}
  healthChecks:
    - {apiVersion: apps/v1, kind: DaemonSet, namespace: kube-system, name: cilium}
    - {apiVersion: apps/v1, kind: Deployment, namespace: kube-system, name: cilium-operator}
  rivals:
    - {apiVersion: apps/v1, kind: DaemonSet, namespace: kube-system, name: cilium}
  # Cilium would push their configuration aside, and cut off their pods.
  excludes:
    - {apiVersion: apps/v1, kind: DaemonSet, namespace: kube-system, name: calico-node}
    - {apiVersion: apps/v1, kind: DaemonSet, namespace: calico-system, name: calico-node}
    - {apiVersion: apps/v1, kind: Deployment, namespace: tigera-operator, name: tigera-operator}
    - {apiVersion: apps/v1, kind: DaemonSet, namespace: kube-system, name: canal}
    - {apiVersion: apps/v1, kind: DaemonSet, namespace: kube-system, name: rke2-canal}
    - {apiVersion: apps/v1, kind: DaemonSet, namespace: kube-flannel, name: kube-flannel-ds}
    - {apiVersion: apps/v1, kind: DaemonSet, namespace: kube-system, name: kube-flannel-ds}
    - {apiVersion: apps/v1, kind: DaemonSet, namespace: kube-system, name: kube-flannel-ds-amd64}
    - {apiVersion: apps/v1, kind: DaemonSet, namespace: kube-system, name: kube-flannel}
    - {apiVersion: apps/v1, kind: DaemonSet, namespace: kube-system, name: kube-router}
    - {apiVersion: apps/v1, kind: DaemonSet, namespace: kube-system, name: aws-node}
    - {apiVersion: apps/v1, kind: DaemonSet, namespace: kube-system, name: azure-cns}
    - {apiVersion: apps/v1, kind: DaemonSet, namespace: kube-system, name: anetd}
    - {apiVersion: apps/v1, kind: DaemonSet, namespace: kube-system, name: antrea-agent}
    - {apiVersion: apps/v1, kind: DaemonSet, namespace: kube-system, name: weave-net}
    - {apiVersion: apps/v1, kind: DaemonSet, namespace: kube-system, name: kindnet}
    - {apiVersion: apps/v1, kind: DaemonSet, namespace: kube-system, name: kube-ovn-cni}
    - {apiVersion: apps/v1, kind: DaemonSet, namespace: ovn-kubernetes, name: ovnkube-node}
    # A release cannot change its namespace.
    - {apiVersion: apps/v1, kind: DaemonSet, namespace: cilium, name: cilium}
    - {apiVersion: apps/v1, kind: DaemonSet, namespace: cilium-system, name: cilium}
  # Running pods and Services depend on these.
  keepOnAdoption:
    - apiVersion: v1
      kind: ConfigMap
      namespace: kube-system
      name: cilium-config
      paths:
        - /data/ipam
        - /data/cluster-pool-ipv4-cidr
        - /data/cluster-pool-ipv4-mask-size
        - /data/cluster-pool-ipv6-cidr
        - /data/cluster-pool-ipv6-mask-size
        - /data/enable-ipv4
        - /data/enable-ipv6
        - /data/routing-mode
        - /data/tunnel-protocol
        - /data/tunnel-port
        - /data/datapath-mode
        - /data/auto-direct-node-routes
        - /data/ipv4-native-routing-cidr
        - /data/ipv6-native-routing-cidr
        - /data/enable-ipv4-masquerade
        - /data/enable-egress-gateway
        - /data/enable-policy
        - /data/policy-audit-mode
        - /data/enable-host-firewall
        - /data/cni-exclusive
        - /data/kube-proxy-replacement
        - /data/cni-chaining-mode
        - /data/cluster-name
        - /data/cluster-id
        - /data/identity-allocation-mode
        - /data/enable-ipsec
        - /data/enable-wireguard
        - /data/enable-bgp-control-plane
        - /data/enable-l2-announcements
        - /data/enable-ingress-controller
        - /data/enable-gateway-api
  images:
    - repository: quay.io/cilium/cilium
    - repository: quay.io/cilium/cilium-envoy
    - repository: quay.io/cilium/operator-generic
    # Values turn on the rest.
    - repository: quay.io/cilium/operator-aws
    - repository: quay.io/cilium/operator-azure
    - repository: quay.io/cilium/operator-alibabacloud
    - repository: quay.io/cilium/certgen
    - repository: quay.io/cilium/clustermesh-apiserver
    - repository: quay.io/cilium/hubble-relay
    - repository: quay.io/cilium/hubble-ui
    - repository: quay.io/cilium/hubble-ui-backend
    - repository: quay.io/cilium/startup-script
  values:
    # Cilium reads its ConfigMap only when it starts.
    rollOutCiliumPods: true
    envoy: {rollOutPods: true}
    # With Hubble, the chart makes new keys at each render, and nothing renews them between upgrades.
    hubble: {enabled: false}
    operator:
      rollOutPods: true
      # A second replica would stay pending on a cluster of one node.
      replicas: 1
      # No agent starts before the operator. It tolerates all that a new node has, but not a cordon, so that a drain ends.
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
    {{- if not .Facts.PodCIDRs }}
      {{- fail "the cluster has no pod CIDR; set spec.clusterNetwork.pods.cidrBlocks on the Cluster, or its annotation facts.fitout.cluster.x-k8s.io/pod-cidrs" }}
    {{- end }}
    {{- $v4 := list }}
    {{- $v6 := list }}
    {{- range .Facts.PodCIDRs }}
      {{- if contains ":" . }}{{ $v6 = append $v6 . }}{{ else }}{{ $v4 = append $v4 . }}{{ end }}
    {{- end }}
    ipv4: {enabled: {{ toJson (not (empty $v4)) }}}
    ipv6: {enabled: {{ toJson (not (empty $v6)) }}}
    ipam:
      operator:
        {{- /* A node gets 256 addresses, or a quarter of a CIDR that is too small for that. */}}
        {{- with $v4 }}
        {{- $mask := 24 }}
        {{- range . }}{{ $mask = max $mask (min 30 (add 2 (splitList "/" . | last | atoi))) }}{{ end }}
        clusterPoolIPv4PodCIDRList: {{ toJson . }}
        clusterPoolIPv4MaskSize: {{ toJson $mask }}
        {{- end }}
        {{- with $v6 }}
        {{- /* The operator refuses to cut an IPv6 CIDR into more than 2^16 parts. */}}
        {{- $mask := 120 }}
        {{- range . }}{{ $mask = min $mask (add 16 (splitList "/" . | last | atoi)) }}{{ end }}
        {{- range . }}{{ $mask = max $mask (min 126 (add 2 (splitList "/" . | last | atoi))) }}{{ end }}
        clusterPoolIPv6PodCIDRList: {{ toJson . }}
        clusterPoolIPv6MaskSize: {{ toJson $mask }}
        {{- end }}
    {{- if and (not $v4) (semverCompare ">=1.18.0-0" .Version) }}
    underlayProtocol: ipv6
    {{- end }}
    {{- if not .Facts.KubeProxy }}
    kubeProxyReplacement: true
    k8sServiceHost: {{ toJson .Facts.DirectAPI.Host }}
    k8sServicePort: {{ toJson .Facts.DirectAPI.Port }}
    {{- end }}
    {{- if eq .Facts.Distribution "aks" }}
    aksbyocni: {enabled: true}
    {{- else if eq .Facts.Distribution "microk8s" }}
    cni: {binPath: /var/snap/microk8s/current/opt/cni/bin, confPath: /var/snap/microk8s/current/args/cni-network}
    {{- else if eq .Facts.Distribution "talos" }}
    {{- /* Talos mounts the cgroups itself, and starts no container that asks for SYS_MODULE. */}}
    cgroup: {autoMount: {enabled: false}, hostRoot: /sys/fs/cgroup}
    securityContext:
      capabilities:
        ciliumAgent: [CHOWN, DAC_OVERRIDE, FOWNER, IPC_LOCK, KILL, NET_ADMIN, NET_RAW, SETGID, SETUID, SYS_ADMIN, SYS_RESOURCE]
        cleanCiliumState: [NET_ADMIN, SYS_ADMIN, SYS_RESOURCE]
    {{- end }}
    {{- with $registry := .ImageRegistry }}
      {{- $images := dict
        "" "cilium/cilium" "preflight" "cilium/cilium" "envoy" "cilium/cilium-envoy" "operator" "cilium/operator"
        "certgen" "cilium/certgen" "nodeinit" "cilium/startup-script" "clustermesh.apiserver" "cilium/clustermesh-apiserver"
        "hubble.relay" "cilium/hubble-relay" "hubble.ui.frontend" "cilium/hubble-ui" "hubble.ui.backend" "cilium/hubble-ui-backend"
        "authentication.mutual.spire.install.agent" "spiffe/spire-agent" "authentication.mutual.spire.install.server" "spiffe/spire-server" }}
      {{- if semverCompare ">=1.18.0-0" $.Version }}{{ $_ := set $images "preflight.envoy" "cilium/cilium-envoy" }}{{ end }}
      {{- if semverCompare ">=1.19.0-0" $.Version }}
        {{- $_ := set $images "encryption.ztunnel" (ternary "cilium/ztunnel" "istio/ztunnel" (semverCompare ">=1.20.0-0" $.Version)) }}
      {{- end }}
      {{- $moved := dict "authentication" (dict "mutual" (dict "spire" (dict "install" (dict "initImage" (dict "repository" (print $registry "/library/busybox")))))) }}
      {{- range $path, $image := $images }}
        {{- $value := dict "image" (dict "repository" (print $registry "/" $image)) }}
        {{- range splitList "." $path | compact | reverse }}{{ $value = dict . $value }}{{ end }}
        {{- $moved = merge $moved $value }}
      {{- end }}
    {{ toYaml $moved }}
    {{- end }}
  steps:
    - name: chart
      releaseName: cilium
      helm: {repo: "https://helm.cilium.io", chart: cilium}
