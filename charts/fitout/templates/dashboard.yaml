{{- if (.Values.grafanaDashboard).enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "fitout.name" . }}-dashboard
  namespace: {{ .Values.grafanaDashboard.namespace | default .Release.Namespace | quote }}
  labels: {{- merge (include "fitout.labels" . | fromYaml) (.Values.grafanaDashboard.labels | default (dict "grafana_dashboard" "1")) | toYaml | nindent 4 }}
data:
  {{- /* SCOPE stands inside JSON strings, so its quotes are escaped. */}}
  {{- $scope := printf `job=\"%s-metrics\",namespace=\"%s\"` (include "fitout.name" .) .Release.Namespace }}
  fitout.json: |
    {{- .Files.Get "dashboard.json" | replace "SCOPE" $scope | trim | nindent 4 }}
{{- end }}
