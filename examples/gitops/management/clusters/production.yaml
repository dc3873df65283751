apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: production
  namespace: clusters
  labels: {env: production}
spec:
  clusterNetwork:
    pods:
      cidrBlocks: [192.168.0.0/16]
  topology:
    classRef: {name: aws, namespace: classes}
    version: v1.34.3
    controlPlane: {replicas: 3}
    workers:
      machineDeployments:
        - {class: general, name: general, replicas: 3}
    variables:
      - {name: region, value: eu-west-1}
