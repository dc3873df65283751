apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: AddonSet
metadata: {name: platform, namespace: platform}
spec:
  clusters:
    selector: {}
  addons:
    # These are built in. An Addon of the same name in this namespace would replace one.
    - name: cilium
    - name: cert-manager
    - name: metrics-server
    # These are in the folder addons.
    - name: cluster-issuer
    - name: ingress-nginx
    - name: metrics-token
