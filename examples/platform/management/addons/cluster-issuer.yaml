apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata: {name: cluster-issuer, namespace: platform}
spec:
  namespace: cert-manager
  # The CRDs and the webhook must be there first.
  dependsOn: [cert-manager]
  steps:
    # This is bundles/cluster-issuer.
    - name: issuer
      bundle: cluster-issuer
  healthChecks:
    - apiVersion: cert-manager.io/v1
      kind: ClusterIssuer
      name: main
      readyWhen: "self.status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')"
