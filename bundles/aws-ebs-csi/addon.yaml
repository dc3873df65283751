apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata:
  name: aws-ebs-csi
  labels: {fitout.cluster.x-k8s.io/infrastructure: aws}
spec:
  description: The CSI driver for Amazon EBS volumes
  namespace: kube-system
  role: csi
  dependsOn: [ccm, cni]
  versions:
    - {version: 2.64.0}
  skip: |
    {{- if ne .Facts.Infrastructure "aws" -}}
    the cluster is not on AWS: its infrastructure is {{ .Facts.Infrastructure | default "not given" }}
    {{- else if .Facts.SharedNodes -}}
    the cluster runs on its host's nodes and uses their storage
    {{- else if has "aws-ebs-csi-driver" .Facts.ManagedAddons -}}
    {{ .Facts.Distribution | default "the provider" }} supplies the driver as its own add-on aws-ebs-csi-driver
    {{- else if and .Facts.OpenShift .Facts.Hosted -}}
    hosted OpenShift supplies the driver itself
    {{- end -}}
  images:
    - repository: public.ecr.aws/ebs-csi-driver/aws-ebs-csi-driver
    - repository: public.ecr.aws/ebs-csi-driver/volume-modifier-for-k8s
    - repository: public.ecr.aws/csi-components/csi-attacher
    - repository: public.ecr.aws/csi-components/csi-node-driver-registrar
    - repository: public.ecr.aws/csi-components/csi-provisioner
    - repository: public.ecr.aws/csi-components/csi-resizer
    - repository: public.ecr.aws/csi-components/livenessprobe
    # The chart adds this one only on a cluster that has the snapshot CRDs.
    - {repository: public.ecr.aws/csi-components/csi-snapshotter, tag: v8.6.0-eksbuild.5, versions: 2.64.0}
  values:
    node: {enableWindows: false}
    helmTester: {enabled: false}
    # Before Kubernetes 1.35 the API server drops the field, which would read as drift.
    nodeAllocatableUpdatePeriodSeconds: 0
  valuesTemplate: |
    node:
      kubeletPath: {{ toJson .Facts.KubeletDir }}
    controller:
      region: {{ toJson .Facts.Region }}
      {{- if not .Facts.Hosted }}
      {{- /* The AWS provider gives only the control plane's role the right to manage volumes. */}}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: node-role.kubernetes.io/control-plane, operator: Exists}
      tolerations:
        - {key: CriticalAddonsOnly, operator: Exists}
        - {key: node-role.kubernetes.io/control-plane, operator: Exists}
        - {key: node-role.kubernetes.io/master, operator: Exists}
        - {key: node-role.kubernetes.io/etcd, operator: Exists}
        - {effect: NoExecute, operator: Exists, tolerationSeconds: 300}
      {{- end }}
    {{- with .ImageRegistry }}
    image:
      repository: {{ printf "%s/ebs-csi-driver/aws-ebs-csi-driver" . | toJson }}
    sidecars:
      attacher:
        image: {repository: {{ printf "%s/csi-components/csi-attacher" . | toJson }}}
      livenessProbe:
        image: {repository: {{ printf "%s/csi-components/livenessprobe" . | toJson }}}
      nodeDriverRegistrar:
        image: {repository: {{ printf "%s/csi-components/csi-node-driver-registrar" . | toJson }}}
      provisioner:
        image: {repository: {{ printf "%s/csi-components/csi-provisioner" . | toJson }}}
      resizer:
        image: {repository: {{ printf "%s/csi-components/csi-resizer" . | toJson }}}
      snapshotter:
        image: {repository: {{ printf "%s/csi-components/csi-snapshotter" . | toJson }}}
      volumemodifier:
        image: {repository: {{ printf "%s/ebs-csi-driver/volume-modifier-for-k8s" . | toJson }}}
    {{- end }}
  steps:
    - name: driver
      releaseName: aws-ebs-csi-driver
      helm: {repo: "https://kubernetes-sigs.github.io/aws-ebs-csi-driver", chart: aws-ebs-csi-driver}
