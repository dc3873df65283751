# A chart and a manifest as Sveltos delivers them to the clusters of the other files.
apiVersion: config.projectsveltos.io/v1beta1
kind: ClusterProfile
metadata:
  name: certificates
spec:
  clusterSelector:
    matchLabels:
      env: prod
  syncMode: ContinuousWithDriftDetection
  helmCharts:
    - repositoryURL: https://charts.jetstack.io
      repositoryName: jetstack
      chartName: jetstack/cert-manager
      chartVersion: v1.21.1
      releaseName: cert-manager
      releaseNamespace: cert-manager
      values: |
        crds:
          enabled: true
        podLabels:
          cluster: "{{ .Cluster.metadata.name }}"
  policyRefs:
    - kind: ConfigMap
      namespace: prod
      name: issuer
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: issuer
  namespace: prod
data:
  issuer.yaml: |
    apiVersion: cert-manager.io/v1
    kind: ClusterIssuer
    metadata:
      name: self-signed
    spec:
      selfSigned: {}
