{{- /* Added by fitout. Prints a template, and replaces documents in it unless another template has asked, as for a checksum. */ -}}
{{- define "fitout.file" -}}
  {{- $scope := index . 0 -}}
  {{- $text := include (index . 2) $scope -}}
  {{- if and (kindIs "map" $scope) (hasSuffix (index . 1) (toString ($scope.Template).Name)) -}}
    {{- if not (hasKey $scope "fitoutDocuments") -}}
      {{- $documents := fromJson DOCUMENTS -}}
      {{- range $name := list SECRETS -}}
        {{- with (lookup "v1" "Secret" NAMESPACE $name).data -}}
          {{- $documents = mergeOverwrite $documents (.documents | b64dec | fromJson) -}}
        {{- end -}}
      {{- end -}}
      {{- $_ := set $scope "fitoutDocuments" $documents -}}
    {{- end -}}
    {{- range $i, $document := regexSplit `(?m)(\A\s+|^)---` $text -1 -}}
      {{- if $i }}---{{ end -}}
      {{- include "fitout.document" (list $scope.fitoutDocuments $document) -}}
    {{- end -}}
  {{- else -}}
    {{- $text -}}
  {{- end -}}
{{- end -}}

{{- define "fitout.document" -}}
  {{- $documents := index . 0 -}}
  {{- $object := fromYaml (index . 1) -}}
  {{- $metadata := $object.metadata | default dict -}}
  {{- $hook := get ($metadata.annotations | default dict) "helm.sh/hook" -}}
  {{- $name := printf "%v %v %v %v %v" $object.apiVersion $object.kind ($metadata.namespace | default "") $metadata.name $hook -}}
  {{- if hasKey $documents $name -}}
    {{- print "\n" (get $documents $name) -}}
  {{- else if and (hasSuffix "List" (toString $object.kind)) (kindIs "slice" $object.items) -}}
    {{- range $object.items -}}
      {{- print "\n---" (include "fitout.document" (list $documents (print "\n" (toYaml .) "\n"))) -}}
    {{- end -}}
  {{- else -}}
    {{- index . 1 -}}
  {{- end -}}
{{- end -}}
