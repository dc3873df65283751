# Two clusters without a class, whose Kubernetes minor comes from an annotation.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: dev
  labels: {env: dev}
  annotations: {facts.fitout.cluster.x-k8s.io/kubernetes-minor: "1.35"}
spec:
  clusterNetwork: {pods: {cidrBlocks: [10.1.0.0/16]}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: prod
  labels: {env: prod}
  annotations: {facts.fitout.cluster.x-k8s.io/kubernetes-minor: "1.33"}
spec:
  clusterNetwork: {pods: {cidrBlocks: [10.2.0.0/16]}}
