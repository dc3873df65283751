# "make demo" adds this to examples/aws-kubeadm when an upstream chart or manifest cannot be had.
apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata:
  name: hello
  namespace: capi-classes
spec:
  namespace: hello
  valuesTemplate: |
    greeting: {{ printf "Hello from %s in %s" .Cluster.metadata.name .Facts.Region | toJson }}
  steps:
    - name: chart
      # The demo serves the folder chart/ and puts that server's address here.
      helm: {repo: "https://charts.example.com", chart: hello, version: 0.1.0}
