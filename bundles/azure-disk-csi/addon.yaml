apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata:
  name: azure-disk-csi
  labels: {fitout.cluster.x-k8s.io/infrastructure: azure}
spec:
  description: The CSI driver for Azure managed disks
  namespace: kube-system
  role: csi
  dependsOn: [ccm, cni]
  versions:
    - {version: 1.34.5}
  skip: |
    {{- if ne .Facts.Infrastructure "azure" -}}
    the cluster is not on Azure: its infrastructure is {{ .Facts.Infrastructure | default "not given" }}
    {{- else if .Facts.SharedNodes -}}
    the cluster runs on its host's nodes and uses their storage
    {{- else if eq .Facts.Distribution "aks" -}}
    AKS supplies the driver itself
    {{- else if .Facts.OpenShift -}}
    OpenShift supplies the driver itself
    {{- end -}}
  healthChecks:
    - {apiVersion: apps/v1, kind: Deployment, namespace: kube-system, name: csi-azuredisk-controller}
    - {apiVersion: apps/v1, kind: DaemonSet, namespace: kube-system, name: csi-azuredisk-node}
  # These are the chart's, installed with no namespace. Two node plugins would share one socket.
  rivals:
    - {apiVersion: apps/v1, kind: Deployment, namespace: default, name: csi-azuredisk-controller}
  excludes:
    - {apiVersion: apps/v1, kind: DaemonSet, namespace: default, name: csi-azuredisk-node}
  images:
    - repository: mcr.microsoft.com/oss/v2/kubernetes-csi/azuredisk-csi
    - repository: mcr.microsoft.com/oss/v2/kubernetes-csi/csi-attacher
    - repository: mcr.microsoft.com/oss/v2/kubernetes-csi/csi-node-driver-registrar
    - repository: mcr.microsoft.com/oss/v2/kubernetes-csi/csi-provisioner
    - repository: mcr.microsoft.com/oss/v2/kubernetes-csi/csi-resizer
    - repository: mcr.microsoft.com/oss/v2/kubernetes-csi/csi-snapshotter
    - repository: mcr.microsoft.com/oss/v2/kubernetes-csi/livenessprobe
  values:
    controller:
      # It has ports on the host, so a second pod would stay pending beside one control-plane node.
      replicas: 1
      # The chart forces VolumeAttributesClass on, whose API is missing before Kubernetes 1.34. Unforced, the sidecars look for it.
      featureGates:
        csiProvisioner: [Topology=true]
        csiResizer: [RecoverVolumeExpansionFailure=true]
      tolerations:
        - {key: CriticalAddonsOnly, operator: Exists}
        - {key: node-role.kubernetes.io/control-plane, operator: Exists}
        - {key: node-role.kubernetes.io/master, operator: Exists}
        - {key: node-role.kubernetes.io/etcd, operator: Exists}
  valuesTemplate: |
    controller:
      {{- /* Some templates give azure.json to the control plane alone. */}}
      runOnControlPlane: {{ not .Facts.Hosted | toJson }}
    linux:
      kubelet: {{ toJson .Facts.KubeletDir }}
    {{- with .ImageRegistry }}
    image:
      baseRepo: {{ toJson . }}
    {{- end }}
  steps:
    - name: driver
      releaseName: azuredisk-csi-driver-oot
      helm: {repo: "https://kubernetes-sigs.github.io/azuredisk-csi-driver", chart: azuredisk-csi-driver}
      patches:
        # For the same ports, an update must stop the old pod first.
        - target: {kind: Deployment, name: csi-azuredisk-controller}
          optional: true
          patch: |
            - {op: add, path: /spec/strategy, value: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}}
