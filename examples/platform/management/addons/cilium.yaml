apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata: {name: cilium, namespace: platform}
spec:
  namespace: kube-system
  role: cni
  bootstrap: true
  versions:
    - {version: 1.20.0, kubernetes: ">=1.33 <1.37"}
    - {version: 1.19.6, kubernetes: ">=1.31 <1.35"}
  values:
    # A second replica would stay pending on a cluster of one node.
    operator: {replicas: 1}
  # The chart's own pool is 10.0.0.0/8, whatever the Cluster says.
  valuesTemplate: |
    ipam:
      operator:
        clusterPoolIPv4PodCIDRList: {{ toJson .Facts.PodCIDRs }}
  steps:
    - name: chart
      releaseName: cilium
      helm: {repo: "https://helm.cilium.io", chart: cilium}
