apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata:
  name: openstack-cinder-csi
  labels: {fitout.cluster.x-k8s.io/infrastructure: openstack}
spec:
  description: The CSI driver for OpenStack Cinder volumes
  namespace: kube-system
  role: csi
  dependsOn: [ccm, cni]
  versions:
    - {version: 2.36.0, kubernetes: ">=1.36 <1.37"}
    - {version: 2.35.0, kubernetes: ">=1.35 <1.36"}
    - {version: 2.34.3, kubernetes: ">=1.34 <1.35"}
    - {version: 2.33.1, kubernetes: ">=1.33 <1.34"}
    - {version: 2.32.2, kubernetes: ">=1.32 <1.33"}
    - {version: 2.31.7, kubernetes: ">=1.31 <1.32"}
    - {version: 2.30.3, kubernetes: ">=1.30 <1.31"}
  skip: |
    {{- if ne .Facts.Infrastructure "openstack" -}}
    the cluster is not on OpenStack: its infrastructure is {{ .Facts.Infrastructure | default "not given" }}
    {{- else if .Facts.SharedNodes -}}
    the cluster runs on its host's nodes and uses their storage
    {{- else if and .Facts.OpenShift .Facts.Hosted -}}
    hosted OpenShift supplies the driver itself
    {{- end -}}
  healthChecks:
    - {apiVersion: apps/v1, kind: Deployment, namespace: kube-system, name: openstack-cinder-csi-controllerplugin}
    - {apiVersion: apps/v1, kind: DaemonSet, namespace: kube-system, name: openstack-cinder-csi-nodeplugin}
  rivals:
    - {apiVersion: apps/v1, kind: Deployment, namespace: kube-system, name: csi-cinder-controllerplugin}
    - {apiVersion: apps/v1, kind: DaemonSet, namespace: kube-system, name: csi-cinder-nodeplugin}
  images:
    - repository: registry.k8s.io/provider-os/cinder-csi-plugin
    - repository: registry.k8s.io/sig-storage/csi-attacher
    - repository: registry.k8s.io/sig-storage/csi-node-driver-registrar
    - repository: registry.k8s.io/sig-storage/csi-provisioner
    - repository: registry.k8s.io/sig-storage/csi-resizer
    - repository: registry.k8s.io/sig-storage/csi-snapshotter
    - repository: registry.k8s.io/sig-storage/livenessprobe
  values:
    secret: {enabled: true, create: false, hostMount: false, name: cinder-csi-cloud-config}
    priorityClassName: system-cluster-critical
    csi:
      plugin:
        volumes: []
        controllerPlugin:
          tolerations:
            - {key: CriticalAddonsOnly, operator: Exists}
            - {key: node-role.kubernetes.io/control-plane, operator: Exists}
            - {key: node-role.kubernetes.io/master, operator: Exists}
            - {key: node-role.kubernetes.io/etcd, operator: Exists}
  valuesTemplate: |
    {{- /* The pods read their credentials only at start. */}}
    commonAnnotations:
      fitout.cluster.x-k8s.io/sources: {{ toJson .SourcesID }}
    clusterID: {{ printf "%s-%s" .Cluster.metadata.namespace .Cluster.metadata.name | toJson }}
    cloudConfig:
      global:
        cloud: {{ dig "spec" "identityRef" "cloudName" "" .InfraCluster | default (dig "spec" "cloudName" "" .InfraCluster) | toJson }}
        region: {{ dig "spec" "identityRef" "region" "" .InfraCluster | toJson }}
    csi:
      plugin:
        nodePlugin:
          kubeletDir: {{ toJson .Facts.KubeletDir }}
        volumeMounts:
          - {name: cloud-config, mountPath: /etc/config, readOnly: true}
          {{- /* Older charts look for cloud.conf here. */}}
          {{- if semverCompare "<2.33.1-0" .Version }}
          - {name: cloud-config, mountPath: /etc/kubernetes, readOnly: true}
          {{- end }}
    {{- with $registry := .ImageRegistry }}
        image:
          repository: {{ printf "%s/provider-os/cinder-csi-plugin" . | toJson }}
      {{- range $key, $image := dict "attacher" "csi-attacher" "provisioner" "csi-provisioner" "snapshotter" "csi-snapshotter" "resizer" "csi-resizer" "livenessprobe" "livenessprobe" "nodeDriverRegistrar" "csi-node-driver-registrar" }}
      {{ toJson $key }}:
        image:
          repository: {{ printf "%s/sig-storage/%s" $registry $image | toJson }}
      {{- end }}
    {{- end }}
  valuesFrom:
    - clusterSecret: &identity >-
        {{ required "the infrastructure's identityRef names no Secret beside the Cluster, and fitout reads no cluster-wide identity;
        put the credentials in a Secret there, and annotate the Cluster with facts.fitout.cluster.x-k8s.io/identity-secret=NAME or give the entry
        valuesFrom: [{clusterSecret: NAME, key: clouds.yaml, path: credentials.clouds}, {clusterSecret: NAME, key: cacert, path: credentials.cacert, optional: true}]" .Facts.IdentitySecret }}
      key: clouds.yaml
      path: credentials.clouds
      replaceable: true
    - {clusterSecret: *identity, key: cacert, path: credentials.cacert, optional: true, replaceable: true}
  steps:
    - name: config
      manifests:
        - {configMap: openstack-cinder-csi, template: true}
    - name: driver
      releaseName: cinder-csi
      helm: {repo: "https://kubernetes.github.io/cloud-provider-openstack", chart: openstack-cinder-csi}
