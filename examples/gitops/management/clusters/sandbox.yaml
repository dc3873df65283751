apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: sandbox
  namespace: clusters
  labels: {env: sandbox}
spec:
  clusterNetwork:
    pods:
      cidrBlocks: [10.244.0.0/16]
  topology:
    classRef: {name: docker, namespace: classes}
    version: v1.34.3
    controlPlane: {replicas: 1}
