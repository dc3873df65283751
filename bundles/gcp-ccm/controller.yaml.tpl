{{- /* The provider tags each machine with the cluster's name, and load balancers' firewall rules go by that tag. */}}
{{- $settings := dict "multizone" true "node-tags" .Cluster.metadata.name
  "project-id" (dig "spec" "project" "" .InfraCluster)
  "network-project-id" (dig "spec" "network" "hostProject" "" .InfraCluster)
  "network-name" (dig "spec" "network" "name" "" .InfraCluster) }}
{{- /* Internal load balancers take their addresses from this subnet. */}}
{{- range dig "spec" "network" "subnets" (list) .InfraCluster | reverse }}
  {{- if and (has (dig "region" "" .) (list "" $.Facts.Region)) (has (dig "purpose" "PRIVATE" .) (list "PRIVATE" "PRIVATE_RFC_1918")) }}
    {{- $_ := set $settings "subnetwork-name" (dig "name" "" .) }}
  {{- end }}
{{- end }}
{{- if has "ipv6" .Facts.IPFamilies }}{{ $_ := set $settings "stack-type" (ternary "IPV4_IPV6" "IPV6" (has "ipv4" .Facts.IPFamilies)) }}{{ end }}
{{- range $key, $value := .Values.cloudConfig }}{{ $_ := set $settings $key $value }}{{ end }}
{{- $config := "[global]\n" }}
{{- range $key, $given := $settings }}
  {{- range kindIs "slice" $given | ternary $given (list $given) | toStrings | compact }}{{ $config = printf "%s%s = %q\n" $config $key . }}{{ end }}
{{- end }}

{{- $args := list "--v=2" "--cloud-provider=gce" "--cloud-config=/etc/gcp-ccm/cloud.conf" "--configure-cloud-routes=false" (print "--cluster-name=" .Cluster.metadata.name) }}
{{- with .Values.cidrAllocator }}
  {{- $args = concat $args (list "--allocate-node-cidrs=true" (print "--cidr-allocator-type=" .) (print "--cluster-cidr=" (join "," $.Facts.PodCIDRs))) }}
{{- else }}
  {{- /* That controller stops the whole program if it is on and may not allocate. */}}
  {{- $args = append $args "--controllers=*,-node-ipam-controller" }}
{{- end }}
{{- $env := list }}
{{- if .Facts.DirectAPI.Host }}
  {{- $env = list (dict "name" "KUBERNETES_SERVICE_HOST" "value" .Facts.DirectAPI.Host) (dict "name" "KUBERNETES_SERVICE_PORT" "value" (int .Facts.DirectAPI.Port | toString)) }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata: {name: gcp-cloud-controller-manager, namespace: kube-system}
data:
  cloud.conf: {{ toJson $config }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: cloud-controller-manager
  namespace: kube-system
  labels: {component: cloud-controller-manager}
spec:
  selector:
    matchLabels: {component: cloud-controller-manager}
  updateStrategy: {type: RollingUpdate}
  template:
    metadata:
      labels: {component: cloud-controller-manager}
      # The file is read only at start, so a change must restart the pods.
      annotations:
        checksum/cloud-config: {{ sha256sum $config | toJson }}
    spec:
      serviceAccountName: cloud-controller-manager
      priorityClassName: system-node-critical
      # It runs before the cluster has a network, DNS or an untainted node.
      hostNetwork: true
      dnsPolicy: Default
      tolerations:
        - operator: Exists
      nodeSelector: {{ merge (dict) .Values.nodeSelector (dict "kubernetes.io/os" "linux") | toJson }}
      {{- if not .Facts.Hosted }}
      # The label's value differs between distributions.
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: node-role.kubernetes.io/control-plane, operator: Exists}
      {{- end }}
      containers:
        - name: cloud-controller-manager
          image: {{ printf "%s:%s" .Values.image.repository .Version | toJson }}
          # The images' entry points differ between versions.
          command: [/cloud-controller-manager]
          args: {{ concat $args .Values.extraArgs | toJson }}
          {{- with concat $env .Values.env }}
          env: {{ toJson . }}
          {{- end }}
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
          volumeMounts:
            - {name: config, mountPath: /etc/gcp-ccm, readOnly: true}
      volumes:
        - name: config
          configMap: {name: gcp-cloud-controller-manager}
