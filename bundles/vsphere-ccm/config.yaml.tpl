{{- $vcenter := .Values.vcenter }}
{{- $server := required "the infrastructure has no spec.server; set that, or the value vcenter.server" $vcenter.server }}
{{- $username := dig "credentials" "username" "" .Values | required "credentials.username is empty; fill in the Secret's key username" }}
{{- $password := dig "credentials" "password" "" .Values | required "credentials.password is empty; fill in the Secret's key password" }}
{{- $insecure := and $vcenter.insecure (not $vcenter.thumbprint) }}
{{- $global := dict "port" $vcenter.port "secretName" "vsphere-cloud-secret" "secretNamespace" "kube-system" "ipFamily" .Facts.IPFamilies }}
{{- with $vcenter.thumbprint }}{{ $_ := set $global "thumbprint" . }}{{ end }}
{{- if $insecure }}{{ $_ := set $global "insecureFlag" true }}{{ end }}
{{- $config := dict "global" $global "vcenter" (dict $server (dict "server" $server "datacenters" $vcenter.datacenters)) }}
{{- $data := dict }}
{{- if not (contains ":" $server) }}
  {{- $data = dict (print $server ".username") (b64enc $username) (print $server ".password") (b64enc $password) }}
{{- end }}
{{- /* Those keys cannot name an IPv6 address, and the provider cuts a final line break from them. These win, and have neither fault. */}}
{{- if or (not $data) (hasSuffix "\n" $username) (hasSuffix "\n" $password) }}
  {{- $data = merge $data (dict "server_0" (b64enc $server) "username_0" (b64enc $username) "password_0" (b64enc $password)) }}
{{- end }}
apiVersion: v1
kind: Secret
metadata: {name: vsphere-cloud-secret, namespace: kube-system}
data: {{ toJson $data }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: cloud-config, namespace: kube-system}
data:
  vsphere.conf: {{ mergeOverwrite $config .Values.cloudConfig | toYaml | printf "%s\n" | toJson }}
