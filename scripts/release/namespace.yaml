apiVersion: v1
kind: Namespace
metadata:
  name: fitout-system
  labels:
    cluster.x-k8s.io/provider: addon-fitout
    pod-security.kubernetes.io/enforce: restricted
