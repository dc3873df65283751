apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata:
  name: calico
spec:
  description: The Calico pod network, run by its operator
  namespace: tigera-operator
  role: cni
  bootstrap: true
  upgradeOrder: Before
  versions:
    - {version: v3.31.7, kubernetes: ">=1.32 <1.36"}
    - {version: v3.32.1, kubernetes: ">=1.34 <1.37"}
    - {version: v3.29.7, kubernetes: ">=1.30 <1.33"}
    - {version: v3.29.3, kubernetes: ">=1.30 <1.33"}
  skip: |
    {{- if .Facts.SharedNodes -}}
    the cluster runs on its host's nodes and uses their network
    {{- else if eq .Facts.CNI "unknown" -}}
    fitout cannot tell whether {{ .Facts.Distribution }} brings its own CNI; if it does not, annotate the Cluster with facts.fitout.cluster.x-k8s.io/cni=none
    {{- else if .Facts.CNI -}}
    {{ .Facts.Distribution | default "the cluster" }} brings its own CNI: {{ .Facts.CNI }}
    {{- else if and .Facts.OpenShift (not .Facts.Hosted) -}}
    the cluster is OpenShift, whose installer brings the network
    {{- end -}}
  warn: |
    {{- $network := dig "installation" "calicoNetwork" (dict) .Values | default (dict) }}
    {{- $needs := dict "tcp 5473 (Typha)" (list "tcp" 5473) }}
    {{- if ne (dig "bgp" "Enabled" $network) "Disabled" }}{{ $_ := set $needs "tcp 179 (BGP)" (list "tcp" 179) }}{{ end }}
    {{- range dig "ipPools" (list) $network }}
      {{- $mode := dig "encapsulation" (ternary "None" "IPIP" (contains ":" (dig "cidr" "" .))) . }}
      {{- if hasPrefix "IPIP" $mode }}{{ $_ := set $needs "protocol 4 (IP-in-IP)" (list "4" 0) }}{{ end }}
      {{- if hasPrefix "VXLAN" $mode }}{{ $_ := set $needs "udp 4789 (VXLAN)" (list "udp" 4789) }}{{ end }}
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
    Calico needs {{ join ", " $closed }} between nodes;
      {{- if eq .Facts.Infrastructure "aws" }} add that to spec.network.cni.cniIngressRules of the AWSCluster or its template, and list the rules in use too, as the field replaces the defaults
      {{- else if eq .Facts.Infrastructure "openstack" }} add ingress rules with remoteManagedGroups [controlplane, worker] to spec.managedSecurityGroups.allNodesSecurityGroupRules (clusterNodesSecurityGroupRules in v1beta2) of the OpenStackCluster or its template
      {{- else }} open that, and add it to the Cluster's annotation facts.fitout.cluster.x-k8s.io/cni-ingress-rules
      {{- end }}
      {{- if and (has "udp 4789 (VXLAN)" $closed) (eq .Facts.Encapsulation "ipip") (not (has "ipv6" .Facts.IPFamilies)) }}
    IP-in-IP is open, but a running network keeps its mode; to switch, which interrupts pods' traffic, annotate the Cluster with facts.fitout.cluster.x-k8s.io/encapsulation=ipip and set no mode in the values
      {{- end }}
    {{- end }}
    {{- /* The operator makes its first pool only inside kubeadm's podSubnet, which no annotation reaches. */}}
    {{- if has .Facts.Distribution (list "kubeadm" "kamaji") }}
      {{- $subnets := dig "spec" "kubeadmConfigSpec" "clusterConfiguration" "networking" "podSubnet" "" .ControlPlane | splitList "," | compact }}
      {{- $subnets = $subnets | default (dig "spec" "clusterNetwork" "pods" "cidrBlocks" (list) .Cluster) }}
      {{- $pools := list }}
      {{- range dig "ipPools" (list) $network }}{{ $pools = append $pools (dig "cidr" "" .) }}{{ end }}
      {{- /* An IPv4 CIDR is inside another if its bits begin with the other's. IPv6 is compared only by family. */}}
      {{- $bits := dict }}
      {{- range $cidr := concat $subnets $pools }}
        {{- $text := "" }}
        {{- range splitList "/" $cidr | first | splitList "." }}{{ $text = printf "%s%08b" $text (atoi .) }}{{ end }}
        {{- $_ := set $bits $cidr (ternary "6" (print "4" (trunc (splitList "/" $cidr | last | atoi) $text)) (contains ":" $cidr)) }}
      {{- end }}
      {{- range $pool := $pools }}
        {{- $inside := false }}
        {{- range $subnets }}{{ $inside = or $inside (hasPrefix (get $bits .) (get $bits $pool)) }}{{ end }}
        {{- if not $inside }}
    Calico's operator will not make {{ $pool }} its first pool, as kubeadm's podSubnet is {{ join "," $subnets | default "not set" }}; put it in spec.clusterNetwork.pods.cidrBlocks of the Cluster and, if the control plane already runs, in networking.podSubnet of its ConfigMap kube-system/kubeadm-config
        {{- end }}
      {{- end }}
    {{- end -}}
  healthChecks:
    # This comes first, because it has the operator's own words on what is wrong.
    - apiVersion: operator.tigera.io/v1
      kind: TigeraStatus
      name: calico
      readyWhen: >-
        self.status.conditions.exists(c, c.type == 'Available' && c.status == 'True') &&
        !self.status.conditions.exists(c, c.type == 'Degraded' && c.status == 'True')
    - {apiVersion: apps/v1, kind: DaemonSet, namespace: calico-system, name: calico-node}
  rivals:
    - {apiVersion: apps/v1, kind: DaemonSet, namespace: kube-system, name: calico-node}
  ignoreDrift:
    # The operator writes the provider that it detects.
    - {apiVersion: operator.tigera.io/v1, kind: Installation, name: default, paths: [/spec/kubernetesProvider]}
  images:
    - {repository: quay.io/tigera/operator}
    - {repository: quay.io/calico/apiserver, tag: "{{ .Version }}", versions: ">=3.30"}
    - {repository: quay.io/calico/cni, tag: "{{ .Version }}", versions: ">=3.30"}
    - {repository: quay.io/calico/kube-controllers, tag: "{{ .Version }}", versions: ">=3.30"}
    - {repository: quay.io/calico/node, tag: "{{ .Version }}", versions: ">=3.30"}
    - {repository: quay.io/calico/typha, tag: "{{ .Version }}", versions: ">=3.30"}
    - {repository: docker.io/calico/apiserver, tag: "{{ .Version }}", versions: "<3.30"}
    - {repository: docker.io/calico/cni, tag: "{{ .Version }}", versions: "<3.30"}
    - {repository: docker.io/calico/kube-controllers, tag: "{{ .Version }}", versions: "<3.30"}
    - {repository: docker.io/calico/node, tag: "{{ .Version }}", versions: "<3.30"}
    - {repository: docker.io/calico/typha, tag: "{{ .Version }}", versions: "<3.30"}
  values:
    installation:
      cni: {type: Calico}
      # The operator's default is under /usr, which Flatcar and Fedora CoreOS mount read-only.
      flexVolumePath: None
      kubeletVolumePluginPath: None
    # Charts before v3.31 read it from here.
    kubeletVolumePluginPath: None
    goldmane: {enabled: false}
    whisker: {enabled: false}
  valuesTemplate: |
    {{- if not .Facts.PodCIDRs }}
      {{- $more := ", or its annotation facts.fitout.cluster.x-k8s.io/pod-cidrs" }}
      {{- if has .Facts.Distribution (list "kubeadm" "kamaji") }}
        {{- $more = " and, if the control plane already runs, the same as networking.podSubnet in its ConfigMap kube-system/kubeadm-config" }}
      {{- end }}
      {{- fail (print "the cluster has no pod CIDR; set spec.clusterNetwork.pods.cidrBlocks on the Cluster" $more) }}
    {{- end }}
    {{- $mode := .Facts.Encapsulation | default (ternary "ipip" "vxlan" (eq .Facts.Infrastructure "aws")) }}
    {{- $ipip := and (eq $mode "ipip") (not (contains ":" (join "," .Facts.PodCIDRs))) }}
    installation:
      {{- if has .Facts.Distribution (list "rke2" "k3s") }}
      {{- /* Calico's API server would wait for a worker if the servers have these distributions' usual taints. */}}
      controlPlaneTolerations:
        - {key: CriticalAddonsOnly, operator: Exists}
        - {key: node-role.kubernetes.io/etcd, operator: Exists}
      {{- end }}
      calicoNetwork:
        bgp: {{ ternary "Enabled" "Disabled" $ipip | toJson }}
        {{- if eq .Facts.Infrastructure "azure" }}
        mtu: 1350
        {{- end }}
        ipPools:
          {{- range .Facts.PodCIDRs }}
          - cidr: {{ toJson . }}
            encapsulation: {{ ternary "IPIP" "VXLAN" $ipip | toJson }}
            natOutgoing: Enabled
            {{- /* A pool may not be smaller than its blocks. */}}
            {{- $prefix := splitList "/" . | last | atoi }}
            {{- if gt $prefix (ternary 122 26 (contains ":" .)) }}
            blockSize: {{ toJson $prefix }}
            {{- end }}
          {{- end }}
    {{- with .ImageRegistry }}
      registry: {{ printf "%s/" . | toJson }}
    tigeraOperator:
      registry: {{ toJson . }}
    calicoctl:
      image: {{ printf "%s/calico/ctl" . | toJson }}
    {{- end }}
    {{- if semverCompare ">=3.32.0-0" .Version }}
    manageCRDs: false
    {{- end }}
  steps:
    - name: crds
      versions: ">=3.32"
      releaseName: calico-crds
      helm: {repo: "https://docs.tigera.io/calico/charts", chart: crd.projectcalico.org.v1}
    - name: operator
      releaseName: projectcalico
      helm: {repo: "https://docs.tigera.io/calico/charts", chart: tigera-operator}
