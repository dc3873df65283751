apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata:
  name: vsphere-csi
  labels: {fitout.cluster.x-k8s.io/infrastructure: vsphere}
spec:
  description: The CSI driver for vSphere volumes
  namespace: vmware-system-csi
  namespaceLabels: {pod-security.kubernetes.io/enforce: privileged}
  role: csi
  dependsOn: [ccm, cni]
  versions:
    - {version: v3.7.3, kubernetes: ">=1.31 <1.37"}
    - {version: v3.3.1, kubernetes: ">=1.30 <1.31"}
  skip: |
    {{- if ne .Facts.Infrastructure "vsphere" -}}
    the cluster is not on vSphere: its infrastructure is {{ .Facts.Infrastructure | default "not given" }}
    {{- else if .Facts.SharedNodes -}}
    the cluster runs on its host's nodes and uses their storage
    {{- else if eq .Facts.VSphereDrivers "supervisor" -}}
    the cluster runs under a vSphere Supervisor, which needs the paravirtual CSI driver in place of this one
    {{- else if .Facts.VSphereDrivers -}}
    {{ .Facts.VSphereDrivers }} installs its own vSphere CSI driver
    {{- else if and .Facts.OpenShift .Facts.Hosted -}}
    hosted OpenShift supplies the driver itself
    {{- end -}}
  warn: |
    {{- if and .Values.vcenter.insecure (not .Values.vcenter.thumbprint) }}
    vCenter's certificate is not checked, as the infrastructure gives no thumbprint; set its spec.thumbprint, or the value vcenter.insecure to false if a public CA signed it
    {{- end }}
  healthChecks:
    - {apiVersion: apps/v1, kind: Deployment, namespace: vmware-system-csi, name: vsphere-csi-controller}
    - {apiVersion: apps/v1, kind: DaemonSet, namespace: vmware-system-csi, name: vsphere-csi-node}
  rivals:
    - {apiVersion: apps/v1, kind: Deployment, namespace: kube-system, name: vsphere-csi-controller}
    # An earlier driver has made its own cluster ID, and would refuse another.
    - {apiVersion: v1, kind: ConfigMap, namespace: vmware-system-csi, name: vsphere-csi-cluster-id}
  images:
    - repository: registry.k8s.io/csi-vsphere/driver
    - repository: registry.k8s.io/csi-vsphere/syncer
    - repository: registry.k8s.io/sig-storage/csi-attacher
    - repository: registry.k8s.io/sig-storage/csi-node-driver-registrar
    - repository: registry.k8s.io/sig-storage/csi-provisioner
    - repository: registry.k8s.io/sig-storage/csi-resizer
    - repository: registry.k8s.io/sig-storage/csi-snapshotter
    - repository: registry.k8s.io/sig-storage/livenessprobe
  values:
    replicas: 1
    cloudConfig: {}
  valuesTemplate: |
    {{- /* The provider also takes a URL, and checks no certificate unless it has a thumbprint. */}}
    {{- $address := regexReplaceAll "^https?://|/.*$" (dig "spec" "server" "" .InfraCluster) "" }}
    {{- $port := regexFind `^(\[.*\]|[^:]*):\d+$` $address | regexFind `:\d+$` }}
    {{- $thumbprint := dig "spec" "thumbprint" "" .InfraCluster }}
    vcenter:
      server: {{ trimSuffix $port $address | trimAll "[]" | toJson }}
      port: {{ trimPrefix ":" $port | default "443" | atoi }}
      thumbprint: {{ toJson $thumbprint }}
      insecure: {{ empty $thumbprint }}
      datacenters: {{ toJson .Facts.Datacenters }}
    {{- /* The ID has at most 64 characters. An adopted driver keeps the one that it made for itself. */}}
    {{- $id := printf "%s/%s" .Cluster.metadata.namespace .Cluster.metadata.name }}
    {{- if gt (len $id) 64 }}{{ $id = printf "%s-%s" (trunc 47 $id) (sha256sum $id | trunc 16) }}{{ end }}
    clusterID: {{ ternary "" $id .Adopted | toJson }}
  valuesFrom:
    - clusterSecret: &identity >-
        {{ required "the infrastructure's identityRef names no Secret beside the Cluster, and fitout reads no cluster-wide identity;
        put the credentials in a Secret there, and annotate the Cluster with facts.fitout.cluster.x-k8s.io/identity-secret=NAME or give the entry
        valuesFrom: [{clusterSecret: NAME, key: username, path: credentials.username}, {clusterSecret: NAME, key: password, path: credentials.password}]" .Facts.IdentitySecret }}
      key: username
      path: credentials.username
      replaceable: true
    - {clusterSecret: *identity, key: password, path: credentials.password, replaceable: true}
  steps:
    - name: config
      manifests:
        - {configMap: vsphere-csi, template: true}
    - name: driver
      manifests:
        - url: https://raw.githubusercontent.com/kubernetes-sigs/vsphere-csi-driver/{{ .Version }}/manifests/vanilla/vsphere-csi-driver.yaml
      patches:
        # Upstream's three replicas need three control-plane nodes.
        - template: true
          patch: |
            apiVersion: apps/v1
            kind: Deployment
            metadata: {name: vsphere-csi-controller, namespace: vmware-system-csi}
            spec:
              replicas: {{ int .Values.replicas }}
              template:
                metadata:
                  annotations:
                    fitout.cluster.x-k8s.io/sources: {{ toJson .SourcesID }}
                spec:
                  {{- if .Facts.Hosted }}
                  affinity: {nodeAffinity: null}
                  {{- end }}
                  tolerations:
                    - {key: CriticalAddonsOnly, operator: Exists}
                    - {key: node-role.kubernetes.io/control-plane, operator: Exists}
                    - {key: node-role.kubernetes.io/master, operator: Exists}
                    - {key: node-role.kubernetes.io/etcd, operator: Exists}
        - template: true
          patch: |
            {{- if ne .Facts.KubeletDir "/var/lib/kubelet" }}
            {{- $dir := .Facts.KubeletDir }}
            {{- $plugin := print $dir "/plugins/csi.vsphere.vmware.com" }}
            apiVersion: apps/v1
            kind: DaemonSet
            metadata: {name: vsphere-csi-node, namespace: vmware-system-csi}
            spec:
              template:
                spec:
                  containers:
                    - name: node-driver-registrar
                      env:
                        - {name: DRIVER_REG_SOCK_PATH, value: {{ print $plugin "/csi.sock" | toJson }}}
                      livenessProbe:
                        exec:
                          command: [/csi-node-driver-registrar, {{ print "--kubelet-registration-path=" $plugin "/csi.sock" | toJson }}, --mode=kubelet-registration-probe]
                    - name: vsphere-csi-node
                      volumeMounts:
                        - {mountPath: /var/lib/kubelet, $patch: delete}
                        - {mountPath: {{ toJson $dir }}, name: pods-mount-dir, mountPropagation: Bidirectional}
                  volumes:
                    - {name: registration-dir, hostPath: {path: {{ print $dir "/plugins_registry" | toJson }}}}
                    - {name: plugin-dir, hostPath: {path: {{ toJson $plugin }}}}
                    - {name: pods-mount-dir, hostPath: {path: {{ toJson $dir }}}}
            {{- end }}
        # The manifests of v3.3 name a registry that the project has left.
        - template: true
          patch: |
            {{- if semverCompare "~3.3.0-0" .Version }}
            {{- $image := printf "%s/csi-vsphere/%%s:%s" (.ImageRegistry | default "registry.k8s.io") .Version }}
            apiVersion: apps/v1
            kind: Deployment
            metadata: {name: vsphere-csi-controller, namespace: vmware-system-csi}
            spec:
              template:
                spec:
                  containers:
                    - {name: vsphere-csi-controller, image: {{ printf $image "driver" | toJson }}}
                    - {name: vsphere-syncer, image: {{ printf $image "syncer" | toJson }}}
            {{- range list "vsphere-csi-node" "vsphere-csi-node-windows" }}
            ---
            apiVersion: apps/v1
            kind: DaemonSet
            metadata: {name: {{ toJson . }}, namespace: vmware-system-csi}
            spec:
              template:
                spec:
                  containers:
                    - {name: vsphere-csi-node, image: {{ printf $image "driver" | toJson }}}
            {{- end }}
            {{- end }}
