{{- $clouds := dig "credentials" "clouds" "" .Values | required "credentials.clouds is empty; fill in the Secret's key clouds.yaml" }}
{{- $data := dict "clouds.yaml" (b64enc $clouds) }}
{{- $name := required "the infrastructure has no spec.identityRef.cloudName; set that, or the value cloudConfig.global.cloud" .Values.cloudConfig.global.cloud }}
{{- $cloud := fromYaml $clouds }}
{{- range list "clouds" $name }}{{ if kindIs "map" $cloud }}{{ $cloud = get $cloud . }}{{ end }}{{ end }}
{{- $cloud = ternary $cloud (dict) (kindIs "map" $cloud) }}
{{- $global := dict "use-clouds" true "clouds-file" "/etc/config/clouds.yaml" }}
{{- /* As the provider does, and the driver does not: follow verify, and pass over a cacert path, which is one on someone's own machine. */}}
{{- if eq (get $cloud "verify" | toString) "false" }}{{ $_ := set $global "tls-insecure" true }}{{ end }}
{{- $cacert := dig "credentials" "cacert" "" .Values | default "" }}
{{- if trim $cacert }}
  {{- $_ := set $data "cacert" (b64enc $cacert) }}
  {{- $_ := set $global "ca-file" "/etc/config/cacert" }}
{{- else if get $cloud "cacert" }}
  {{- $_ := set $global "ca-file" "/etc/ssl/certs/ca-certificates.crt" }}
{{- end }}
{{- $config := dict "Global" $global }}
{{- /* Only the first letter changes: the case of a quoted name after it counts. */}}
{{- range $section, $settings := .Values.cloudConfig }}
  {{- $config = mergeOverwrite $config (dict (print (substr 0 1 $section | upper) (substr 1 -1 $section)) $settings) }}
{{- end }}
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
metadata:
  name: {{ toJson .Values.secret.name }}
  namespace: kube-system
data: {{ set $data "cloud.conf" (b64enc $text) | toJson }}
