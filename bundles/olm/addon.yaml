apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata:
  name: olm
spec:
  description: The Operator Lifecycle Manager (v0) with the OperatorHub.io catalog
  # The manifests make the namespaces olm and operators, so the release lives outside them.
  namespace: kube-system
  role: olm
  dependsOn: [cni]
  versions:
    - {version: v0.46.0}
    - {version: v0.28.0}
  skip: |
    {{- if .Facts.OpenShift -}}
    the cluster is OpenShift, which brings its own OLM
    {{- end -}}
  healthChecks:
    - apiVersion: operators.coreos.com/v1alpha1
      kind: ClusterServiceVersion
      namespace: olm
      name: packageserver
      readyWhen: self.status.phase == 'Succeeded'
  ignoreDrift:
    # OLM rewrites its own ClusterServiceVersion.
    - apiVersion: operators.coreos.com/v1alpha1
      kind: ClusterServiceVersion
      namespace: olm
      name: packageserver
      paths: [/spec/version, /spec/install/spec/deployments]
  images:
    - {repository: quay.io/operator-framework/olm}
    - {repository: quay.io/operator-framework/configmap-operator-registry, tag: latest}
    - {repository: quay.io/operator-framework/opm, tag: v1.73.0, versions: 0.46.0}
    - {repository: quay.io/operatorhubio/catalog, tag: latest}
  steps:
    - name: crds
      manifests:
        - url: "https://github.com/operator-framework/operator-lifecycle-manager/releases/download/{{ .Version }}/crds.yaml"
    - name: operators
      manifests:
        - url: "https://github.com/operator-framework/operator-lifecycle-manager/releases/download/{{ .Version }}/olm.yaml"
