apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata:
  name: vsphere-ccm
  labels: {fitout.cluster.x-k8s.io/infrastructure: vsphere}
spec:
  description: The vSphere cloud provider, which initialises nodes
  namespace: kube-system
  role: ccm
  bootstrap: true
  versions:
    - {version: 1.36.0, kubernetes: ">=1.36 <1.37"}
    - {version: 1.35.1, kubernetes: ">=1.35 <1.36"}
    - {version: 1.34.0, kubernetes: ">=1.34 <1.35"}
    - {version: 1.33.0, kubernetes: ">=1.33 <1.34"}
    - {version: 1.32.2, kubernetes: ">=1.32 <1.33"}
    - {version: v1.31.0, kubernetes: ">=1.31 <1.32"}
    - {version: v1.30.0, kubernetes: ">=1.30 <1.31"}
  skip: |
    {{- if ne .Facts.Infrastructure "vsphere" -}}
    the cluster is not on vSphere: its infrastructure is {{ .Facts.Infrastructure | default "not given" }}
    {{- else if .Facts.SharedNodes -}}
    the cluster runs on its host's nodes
    {{- else if eq .Facts.VSphereDrivers "supervisor" -}}
    the cluster runs under a vSphere Supervisor, which needs the paravirtual cloud provider in place of this one
    {{- else if .Facts.VSphereDrivers -}}
    {{ .Facts.VSphereDrivers }} installs its own vSphere cloud provider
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
    {{- if and .Values.vcenter.insecure (not .Values.vcenter.thumbprint) }}
    vCenter's certificate is not checked, as the infrastructure gives no thumbprint; set its spec.thumbprint, or the value vcenter.insecure to false if a public CA signed it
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
    - {apiVersion: apps/v1, kind: DaemonSet, namespace: kube-system, name: vsphere-cloud-controller-manager}
    - {apiVersion: apps/v1, kind: DaemonSet, namespace: kube-system, name: rancher-vsphere-cpi-cloud-controller-manager}
  images:
    - repository: registry.k8s.io/cloud-pv-vsphere/cloud-provider-vsphere
  values:
    # The chart's own config cannot express IP families or several datacenters. Without it, the chart mounts the ConfigMap cloud-config.
    config: {enabled: false}
    cloudConfig: {}
    daemonset:
      # It runs before the cluster has a network, DNS or an untainted node.
      dnsPolicy: Default
      tolerations: [{operator: Exists}]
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
    daemonset:
      {{- /* The chart for 1.30 names a registry that the project has left. */}}
      image: {{ printf "%s/cloud-pv-vsphere/cloud-provider-vsphere" (.ImageRegistry | default "registry.k8s.io") | toJson }}
      podAnnotations:
        fitout.cluster.x-k8s.io/sources: {{ toJson .SourcesID }}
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
        - {configMap: vsphere-ccm, template: true}
    - name: controller
      releaseName: vsphere-cpi
      helm: {repo: "https://kubernetes.github.io/cloud-provider-vsphere", chart: vsphere-cpi}
      patches:
        # Not every version of the chart has a value for the affinity, and none has one for the environment.
        - template: true
          target: {kind: DaemonSet}
          patch: |
            {{- if .Facts.Hosted }}
            - {op: add, path: /spec/template/spec/affinity, value: {{ get .Values.daemonset "affinity" | default (dict) | toJson }}}
            {{- end }}
            {{- $env := list }}
            {{- if gt (len .Facts.IPFamilies) 1 }}{{ $env = append $env (dict "name" "ENABLE_ALPHA_DUAL_STACK" "value" "true") }}{{ end }}
            {{- /* Without kube-proxy, it must find the API server before the CNI runs. */}}
            {{- if .Facts.DirectAPI.Host }}
              {{- $env = append $env (dict "name" "KUBERNETES_SERVICE_HOST" "value" .Facts.DirectAPI.Host) }}
              {{- $env = append $env (dict "name" "KUBERNETES_SERVICE_PORT" "value" (int .Facts.DirectAPI.Port | toString)) }}
            {{- end }}
            {{- if $env }}
            - {op: add, path: /spec/template/spec/containers/0/env, value: {{ toJson $env }}}
            {{- end }}
