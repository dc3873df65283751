{{- /* Helm never upgrades what is in a chart's crds/ folder, so these are templates that it is told to keep. */}}
{{- if .Values.crds.install }}
{{- range $path, $_ := .Files.Glob "generated/crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
{{- $_ := set $crd.metadata "labels" (merge (dict) $crd.metadata.labels $.Values.commonLabels) }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
