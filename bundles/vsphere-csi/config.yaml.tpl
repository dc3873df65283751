{{- $vcenter := .Values.vcenter }}
{{- $server := required "the infrastructure has no spec.server; set that, or the value vcenter.server" $vcenter.server }}
{{- $username := dig "credentials" "username" "" .Values | required "credentials.username is empty; fill in the Secret's key username" }}
{{- $password := dig "credentials" "password" "" .Values | required "credentials.password is empty; fill in the Secret's key password" }}
{{- $insecure := and $vcenter.insecure (not $vcenter.thumbprint) }}
{{- if contains "\r" (print $username $password) }}
  {{- fail "the credentials hold a carriage return, which the driver would drop; take it out of the Secret" }}
{{- end }}
{{- $config := dict "Global" (dict "cluster-id" .Values.clusterID "thumbprint" $vcenter.thumbprint "insecure-flag" $insecure) }}
{{- $_ := set $config (printf "VirtualCenter %q" $server) (dict "user" $username "password" $password "port" $vcenter.port "datacenters" (join "," $vcenter.datacenters)) }}
{{- $config = mergeOverwrite $config .Values.cloudConfig }}
{{- /* The parser knows only these escapes, so neither quote nor toJson will do. */}}
{{- $text := "" }}
{{- range $section, $settings := $config }}
  {{- $lines := "" }}
  {{- range $key, $value := $settings }}
    {{- range ternary $value (list $value) (kindIs "slice" $value) }}
      {{- if not (or (kindIs "invalid" .) (eq (toString .) "")) }}
        {{- $lines = printf "%s%s = \"%s\"\n" $lines $key (toString . | replace `\` `\\` | replace `"` `\"` | replace "\n" `\n`) }}
      {{- end }}
    {{- end }}
  {{- end }}
  {{- if $lines }}{{ $text = printf "%s[%s]\n%s" $text $section $lines }}{{ end }}
{{- end }}
apiVersion: v1
kind: Secret
metadata: {name: vsphere-config-secret, namespace: vmware-system-csi}
data:
  csi-vsphere.conf: {{ b64enc $text | toJson }}
