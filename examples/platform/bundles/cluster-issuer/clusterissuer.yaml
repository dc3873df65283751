apiVersion: cert-manager.io/v1
kind: ClusterIssuer
metadata:
  name: main
spec:
  selfSigned: {}
