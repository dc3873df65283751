# The host's team writes this once. Every tenant cluster of the class gets OLM, in any namespace,
# after the network that OLM's pods need.
apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: AddonSet
metadata:
  name: tenants
  namespace: hosting
spec:
  clusters:
    classes:
      - name: hosted
  addons:
    - name: calico
    - name: olm
