apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata: {name: cert-manager, namespace: platform}
spec:
  namespace: cert-manager
  dependsOn: [cni]
  values:
    crds: {enabled: true}
  steps:
    - name: chart
      releaseName: cert-manager
      helm: {repo: "https://charts.jetstack.io", chart: cert-manager, version: v1.21.1}
    # This is bundles/cluster-issuer. It waits for the step before, so the CRDs and the webhook are there.
    - name: issuer
      bundle: cluster-issuer
  healthChecks:
    - apiVersion: cert-manager.io/v1
      kind: ClusterIssuer
      name: main
      readyWhen: "self.status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')"
