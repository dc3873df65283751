apiVersion: v1
kind: Service
metadata:
  name: {{ include "fitout.name" . }}-metrics
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "fitout.labels" . | nindent 4 }}
spec:
  selector: {{- include "fitout.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics, protocol: TCP}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "fitout.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "fitout.labels" . | fromYaml) .Values.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "fitout.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .Values.serviceMonitor.interval | quote }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "fitout.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "fitout.labels" . | fromYaml) .Values.prometheusRule.labels | toYaml | nindent 4 }}
spec:
  {{- $scope := printf "job=\"%s-metrics\",namespace=%q" (include "fitout.name" .) .Release.Namespace }}
  {{- .Files.Get "alerts.yaml" | replace "SCOPE" $scope | fromYaml | toYaml | nindent 2 }}
{{- end }}
