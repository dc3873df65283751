apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata:
  name: hcloud-csi
  labels: {fitout.cluster.x-k8s.io/infrastructure: hetzner}
spec:
  description: The CSI driver for Hetzner Cloud volumes
  namespace: kube-system
  role: csi
  dependsOn: [ccm, cni]
  versions:
    - {version: 2.22.1, kubernetes: ">=1.33 <1.37"}
    - {version: 2.20.2, kubernetes: ">=1.32 <1.33"}
    - {version: 2.18.1, kubernetes: ">=1.31 <1.32"}
    - {version: 2.17.0, kubernetes: ">=1.30 <1.31"}
  skip: |
    {{- if ne .Facts.Infrastructure "hetzner" -}}
    the cluster is not on Hetzner: its infrastructure is {{ .Facts.Infrastructure | default "not given" }}
    {{- else if .Facts.SharedNodes -}}
    the cluster runs on its host's nodes and uses their storage
    {{- else if eq .Facts.BareMetal "all" -}}
    all of the cluster's nodes are bare metal, and volumes attach only to cloud servers
    {{- else if not .Facts.CopiedSecret -}}
    the provider copies no Secret with its token to the cluster; if you put one in kube-system yourself, annotate the Cluster with facts.fitout.cluster.x-k8s.io/copied-secret=NAME
    {{- end -}}
  healthChecks:
    - {apiVersion: apps/v1, kind: Deployment, namespace: kube-system, name: hcloud-csi-controller}
    - {apiVersion: apps/v1, kind: DaemonSet, namespace: kube-system, name: hcloud-csi-node}
  rivals:
    # The same chart under the release name in the provider's guide.
    - {apiVersion: apps/v1, kind: Deployment, namespace: kube-system, name: csi-hcloud-csi-controller}
    # The driver before version 2.
    - {apiVersion: apps/v1, kind: StatefulSet, namespace: kube-system, name: hcloud-csi-controller}
  excludes:
    # Two node plugins would share one socket.
    - {apiVersion: apps/v1, kind: DaemonSet, namespace: kube-system, name: csi-hcloud-csi-node}
  images:
    - repository: docker.io/hetznercloud/hcloud-csi-driver
    - repository: registry.k8s.io/sig-storage/csi-attacher
    - repository: registry.k8s.io/sig-storage/csi-node-driver-registrar
    - repository: registry.k8s.io/sig-storage/csi-provisioner
    - repository: registry.k8s.io/sig-storage/csi-resizer
    - repository: registry.k8s.io/sig-storage/livenessprobe
  values:
    # This keeps pods that have a volume off bare-metal nodes. It must not follow the pools: turned off, it strands the volumes made with it.
    global: {enableProvidedByTopology: true}
    controller:
      # It learns its location from the cloud server that it runs on, and only the control plane may have one.
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: instance.hetzner.cloud/provided-by, operator: NotIn, values: [robot]}
                  - {key: instance.hetzner.cloud/is-root-server, operator: NotIn, values: ["true"]}
      tolerations:
        - {key: CriticalAddonsOnly, operator: Exists}
        - {key: node-role.kubernetes.io/control-plane, operator: Exists}
        - {key: node-role.kubernetes.io/master, operator: Exists}
        - {key: node-role.kubernetes.io/etcd, operator: Exists}
  valuesTemplate: |
    {{- $image := dict }}
    {{- range $key, $path := dict "hcloudCSIDriver" "hetznercloud/hcloud-csi-driver" "livenessProbe" "sig-storage/livenessprobe"
      "csiAttacher" "sig-storage/csi-attacher" "csiProvisioner" "sig-storage/csi-provisioner" "csiResizer" "sig-storage/csi-resizer"
      "csiNodeDriverRegistrar" "sig-storage/csi-node-driver-registrar" }}
      {{- $_ := set $image $key (dict "name" (printf "%s/%s" $.ImageRegistry $path)) }}
    {{- end }}
    controller:
      hcloudToken:
        existingSecret:
          name: {{ toJson .Facts.CopiedSecret }}
          key: {{ dig "spec" "hetznerSecretRef" "key" "hcloudToken" "" .InfraCluster | default "hcloud-token" | toJson }}
      {{- if .ImageRegistry }}
      image: {{ omit $image "csiNodeDriverRegistrar" | toJson }}
      {{- end }}
    node:
      kubeletDir: {{ toJson .Facts.KubeletDir }}
      {{- if .ImageRegistry }}
      image: {{ pick $image "hcloudCSIDriver" "livenessProbe" "csiNodeDriverRegistrar" | toJson }}
      {{- end }}
  steps:
    - name: driver
      releaseName: hcloud-csi
      helm: {repo: "https://charts.hetzner.cloud", chart: hcloud-csi}
