apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata:
  name: openstack-ccm
  labels: {fitout.cluster.x-k8s.io/infrastructure: openstack}
spec:
  description: The OpenStack cloud controller manager, which initialises nodes and makes load balancers
  namespace: kube-system
  role: ccm
  bootstrap: true
  versions:
    - {version: 2.36.0, kubernetes: ">=1.36 <1.37"}
    - {version: 2.35.0, kubernetes: ">=1.35 <1.36"}
    - {version: 2.34.2, kubernetes: ">=1.34 <1.35"}
    - {version: 2.33.1, kubernetes: ">=1.33 <1.34"}
    - {version: 2.32.0, kubernetes: ">=1.32 <1.33"}
    - {version: 2.31.3, kubernetes: ">=1.31 <1.32"}
    - {version: 2.30.5, kubernetes: ">=1.30 <1.31"}
  skip: |
    {{- if ne .Facts.Infrastructure "openstack" -}}
    the cluster is not on OpenStack: its infrastructure is {{ .Facts.Infrastructure | default "not given" }}
    {{- else if .Facts.SharedNodes -}}
    the cluster runs on its host's nodes
    {{- else if eq .Facts.CCM "unknown" -}}
    fitout cannot tell whether {{ .Facts.Distribution }} runs a cloud controller manager; if it does not, annotate the Cluster with facts.fitout.cluster.x-k8s.io/ccm=none
    {{- else if not (has .Facts.CCM (list "" "rke2" "k3s")) -}}
    the cluster already has a cloud controller manager: {{ .Facts.CCM }}
    {{- end -}}
  warn: |
    {{- if eq .Facts.CCM "rke2" }}
    RKE2's own cloud controller is on and will claim the nodes; in the control plane's serverConfig, set cloudProviderName to external and add cloudController to disableComponents.kubernetesComponents
    {{- else if eq .Facts.CCM "k3s" }}
    k3s's own cloud controller is on and will claim the nodes; in the control plane's serverConfig, set disableCloudController to true
    {{- end }}
  healthChecks:
    - apiVersion: v1
      kind: Node
      selector: {}
      readyWhen: >-
        has(self.spec.providerID) &&
        !self.spec.?taints.orValue([]).exists(t, t.key == 'node.cloudprovider.kubernetes.io/uninitialized')
      gracePeriod: 5m
  rivals:
    - {apiVersion: apps/v1, kind: Deployment, namespace: kube-system, name: openstack-cloud-controller-manager}
    - {apiVersion: apps/v1, kind: DaemonSet, namespace: openstack-system, name: openstack-cloud-controller-manager}
  images:
    - repository: registry.k8s.io/provider-os/openstack-cloud-controller-manager
  values:
    secret: {enabled: true, create: false, name: cloud-config}
    # It runs before the cluster has a network, DNS or an untainted node.
    dnsPolicy: Default
    tolerations: [{operator: Exists}]
    priorityClassName: system-node-critical
    # It needs neither of the chart's host folders, and one is under /usr.
    extraVolumes: []
    extraVolumeMounts: []
  valuesTemplate: |
    {{- /* The pods read their credentials only at start. */}}
    commonAnnotations:
      fitout.cluster.x-k8s.io/sources: {{ toJson .SourcesID }}
    {{- /* Load balancers are found by this name, so clusters in one project must not share it. */}}
    cluster:
      name: {{ printf "%s-%s" .Cluster.metadata.namespace .Cluster.metadata.name | toJson }}
    cloudConfig:
      global:
        cloud: {{ dig "spec" "identityRef" "cloudName" "" .InfraCluster | default (dig "spec" "cloudName" "" .InfraCluster) | toJson }}
        region: {{ dig "spec" "identityRef" "region" "" .InfraCluster | toJson }}
      loadBalancer:
        {{- if or (dig "spec" "disableExternalNetwork" false .InfraCluster) (not (dig "spec" "enableExternalNetwork" true .InfraCluster)) }}
        internal-lb: true
        {{- else }}
        floating-network-id: {{ dig "spec" "externalNetwork" "id" "" .InfraCluster | toJson }}
        {{- end }}
      {{- if eq (first .Facts.IPFamilies) "ipv6" }}
      networking: {address-sort-order: "::/0"}
      {{- end }}
    {{- with .ImageRegistry }}
    image:
      repository: {{ printf "%s/provider-os/openstack-cloud-controller-manager" . | toJson }}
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
        - {configMap: openstack-ccm, template: true}
    - name: controller
      releaseName: openstack-ccm
      helm: {repo: "https://kubernetes.github.io/cloud-provider-openstack", chart: openstack-cloud-controller-manager}
      patches:
        # The chart selects the label's value, which differs between distributions.
        - template: true
          target: {kind: DaemonSet}
          patch: |
            apiVersion: apps/v1
            kind: DaemonSet
            metadata: {name: openstack-cloud-controller-manager}
            spec:
              template:
                spec:
                  {{- if get .Values "nodeSelector" }}
                  nodeSelector: {node-role.kubernetes.io/control-plane: null}
                  {{- else }}
                  nodeSelector: null
                  {{- end }}
                  {{- if not .Facts.Hosted }}
                  affinity:
                    nodeAffinity:
                      requiredDuringSchedulingIgnoredDuringExecution:
                        nodeSelectorTerms:
                          - matchExpressions:
                              - {key: node-role.kubernetes.io/control-plane, operator: Exists}
                  {{- end }}
                  {{- /* Without kube-proxy, it must find the API server before the CNI runs. */}}
                  {{- if .Facts.DirectAPI.Host }}
                  containers:
                    - name: openstack-cloud-controller-manager
                      env:
                        - {name: KUBERNETES_SERVICE_HOST, value: {{ toJson .Facts.DirectAPI.Host }}}
                        - {name: KUBERNETES_SERVICE_PORT, value: {{ int .Facts.DirectAPI.Port | toString | toJson }}}
                  {{- end }}
