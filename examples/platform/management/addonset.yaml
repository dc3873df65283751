apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: AddonSet
metadata: {name: platform, namespace: platform}
spec:
  clusters:
    selector: {}
  addons:
    - name: cilium
    - name: cert-manager
    - name: ingress-nginx
    - name: metrics-server
    - name: metrics-token
