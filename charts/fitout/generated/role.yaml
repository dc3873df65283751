---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fitout-manager
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - create
  - get
  - list
  - patch
  - watch
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - addons.cluster.x-k8s.io
  resources:
  - clusterresourcesets
  - fleetaddonconfigs
  - helmchartproxies
  - helmreleaseproxies
  verbs:
  - list
  - watch
- apiGroups:
  - apiextensions.k8s.io
  resources:
  - customresourcedefinitions
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - bootstrap.cluster.x-k8s.io
  - controlplane.cluster.x-k8s.io
  - infrastructure.cluster.x-k8s.io
  resources:
  - '*'
  verbs:
  - list
  - watch
- apiGroups:
  - cluster.x-k8s.io
  resources:
  - clusterclasses
  - machinedeployments
  - machinepools
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - cluster.x-k8s.io
  resources:
  - clusters
  - machines
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - list
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - fitout.cluster.x-k8s.io
  resources:
  - addons
  - addonsets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - fitout.cluster.x-k8s.io
  resources:
  - addonsets/status
  verbs:
  - update
- apiGroups:
  - fitout.cluster.x-k8s.io
  resources:
  - clusteraddons
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - update
  - watch
- apiGroups:
  - fitout.cluster.x-k8s.io
  resources:
  - clusteraddons/status
  verbs:
  - patch
- apiGroups:
  - fleet.cattle.io
  resources:
  - bundledeployments
  verbs:
  - delete
  - list
  - patch
  - watch
- apiGroups:
  - fleet.cattle.io
  resources:
  - bundlenamespacemappings
  - clustergroups
  verbs:
  - create
  - delete
  - list
  - watch
- apiGroups:
  - fleet.cattle.io
  resources:
  - bundles
  - clusters
  - helmapps
  - helmops
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - management.cattle.io
  resources:
  - clusters
  verbs:
  - get
  - list
  - patch
  - watch
