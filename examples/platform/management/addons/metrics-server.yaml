apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata: {name: metrics-server, namespace: platform}
spec:
  namespace: kube-system
  dependsOn: [cni]
  # kubeadm's kubelets sign their own certificates, unless serverTLSBootstrap is set.
  valuesTemplate: |
    args: [{{ if eq .Facts.Distribution "kubeadm" }}--kubelet-insecure-tls{{ end }}]
  steps:
    - name: chart
      releaseName: metrics-server
      helm: {repo: "https://kubernetes-sigs.github.io/metrics-server", chart: metrics-server, version: 3.13.1}
