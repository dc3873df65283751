apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: AddonSet
metadata:
  name: docker
  namespace: classes
spec:
  clusters:
    classes: [{name: docker}]
  addons:
    - name: calico
