{{- $name := include "fitout.name" . -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-view
  labels:
    {{- include "fitout.labels" . | nindent 4 }}
    {{- if .Values.rbac.aggregateToDefaultRoles }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    {{- end }}
rules:
  - {apiGroups: [fitout.cluster.x-k8s.io], resources: [addons, addonsets, clusteraddons], verbs: [get, list, watch]}
---
# No role for users writes ClusterAddons: whoever can, can point a cluster at another namespace's revisions.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-edit
  labels:
    {{- include "fitout.labels" . | nindent 4 }}
    {{- if .Values.rbac.aggregateToDefaultRoles }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    {{- end }}
rules:
  - {apiGroups: [fitout.cluster.x-k8s.io], resources: [clusteraddons], verbs: [get, list, watch]}
  - apiGroups: [fitout.cluster.x-k8s.io]
    resources: [addons, addonsets]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
