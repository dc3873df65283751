{{- $args := list "--v=2" "--cloud-provider=aws" "--use-service-account-credentials=true" "--configure-cloud-routes=false" }}
{{- $ipv6 := has "ipv6" .Facts.IPFamilies }}
{{- $config := "[Global]\n" }}
{{- range .Facts.IPFamilies }}{{ $config = printf "%sNodeIPFamilies=%s\n" $config . }}{{ end }}
{{- if $ipv6 }}
{{- $args = append $args "--cloud-config=/etc/aws-ccm/cloud.conf" }}
apiVersion: v1
kind: ConfigMap
metadata: {name: aws-cloud-controller-manager, namespace: kube-system}
data:
  cloud.conf: {{ toJson $config }}
---
{{- end }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: aws-cloud-controller-manager
  namespace: kube-system
  labels: {k8s-app: aws-cloud-controller-manager}
spec:
  selector:
    matchLabels: {k8s-app: aws-cloud-controller-manager}
  updateStrategy: {type: RollingUpdate}
  template:
    metadata:
      labels: {k8s-app: aws-cloud-controller-manager}
      {{- if $ipv6 }}
      # The file is read only at start, so a change must restart the pods.
      annotations:
        checksum/cloud-config: {{ sha256sum $config | toJson }}
      {{- end }}
    spec:
      serviceAccountName: cloud-controller-manager
      priorityClassName: system-node-critical
      # It runs before the cluster has a network, DNS or an untainted node.
      hostNetwork: true
      dnsPolicy: Default
      tolerations:
        - operator: Exists
      {{- with .Values.nodeSelector }}
      nodeSelector: {{ toJson . }}
      {{- end }}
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
        - name: aws-cloud-controller-manager
          image: {{ printf "%s:%s" .Values.image.repository .Version | toJson }}
          args: {{ concat $args .Values.extraArgs | toJson }}
          {{- $env := .Values.env }}
          {{- /* Without kube-proxy it must find the API server before the CNI runs. */}}
          {{- if and .Facts.DirectAPI.Host (not (contains `"KUBERNETES_SERVICE_HOST"` (toJson $env))) }}
            {{- $host := dict "name" "KUBERNETES_SERVICE_HOST" "value" .Facts.DirectAPI.Host }}
            {{- $port := dict "name" "KUBERNETES_SERVICE_PORT" "value" (int .Facts.DirectAPI.Port | toString) }}
            {{- $env = concat (list $host $port) ($env | default list) }}
          {{- end }}
          {{- with $env }}
          env: {{ toJson . }}
          {{- end }}
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
          {{- if $ipv6 }}
          volumeMounts:
            - {name: cloud-config, mountPath: /etc/aws-ccm, readOnly: true}
      volumes:
        - name: cloud-config
          configMap: {name: aws-cloud-controller-manager}
          {{- end }}
