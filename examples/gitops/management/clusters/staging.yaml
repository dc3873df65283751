apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: staging
  namespace: clusters
  labels: {env: staging}
spec:
  clusterNetwork:
    pods:
      cidrBlocks: [172.20.0.0/16]
  topology:
    classRef: {name: aws, namespace: classes}
    version: v1.34.3
    controlPlane: {replicas: 1}
    workers:
      machineDeployments:
        - {class: general, name: general, replicas: 1}
    variables:
      - {name: region, value: eu-central-1}
