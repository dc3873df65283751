{{- define "fitout.name" -}}
{{- ternary .Release.Name (printf "%s-fitout" .Release.Name) (contains "fitout" .Release.Name) | trunc 55 | trimSuffix "-" -}}
{{- end -}}

{{- define "fitout.selector" -}}
app.kubernetes.io/name: fitout
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "fitout.labels" -}}
{{- $version := dict "app.kubernetes.io/version" (.Chart.AppVersion | replace "+" "_" | trunc 63) -}}
{{- merge (include "fitout.selector" . | fromYaml) $version .Values.commonLabels | toYaml -}}
{{- end -}}

{{- define "fitout.image" -}}
{{- with .Values.image -}}
{{- if .digest }}{{ .repository }}@{{ .digest }}{{ else }}{{ .repository }}:{{ .tag | default $.Chart.AppVersion }}{{ end -}}
{{- end -}}
{{- end -}}

{{- define "fitout.args" -}}
{{- $args := list "manager" "--leader-elect" "--cache-dir=/var/cache/fitout" -}}
{{- with .Values -}}
{{- if and .mapClassNamespaces (not .clusterData) }}{{ fail "mapClassNamespaces needs clusterData; turn that on or the mapping off" }}{{ end -}}
{{- $options := dict "registration" .registration "helm-kind" .helmKind "share-fleet-objects" .shareFleetObjects "mirror" .mirror "allow-source" (join "," .allowSources)
      "namespace" (join "," .watchNamespace) "watch-filter" .watchFilter "concurrency" (int .concurrency) "v" (int .logVerbosity)
      "no-cluster-data" (not .clusterData) "map-class-namespaces" .mapClassNamespaces "register-only-with-addons" .registerOnlyWithAddons -}}
{{- range $flag, $value := $options -}}
{{- if $value }}{{ $args = append $args (printf "--%s=%v" $flag $value) }}{{ end -}}
{{- end -}}
{{- concat $args .extraArgs | toYaml -}}
{{- end -}}
{{- end -}}
