apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: shop
  namespace: team-a
spec:
  clusterNetwork:
    pods:
      cidrBlocks: [10.201.0.0/16]
  topology:
    classRef: {name: hosted, namespace: hosting}
    version: v1.34.3
    workers:
      machineDeployments:
        - {class: general, name: general, replicas: 2}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: search
  namespace: team-b
spec:
  clusterNetwork:
    pods:
      cidrBlocks: [10.202.0.0/16]
  topology:
    classRef: {name: hosted, namespace: hosting}
    version: v1.34.3
    workers:
      machineDeployments:
        - {class: general, name: general, replicas: 2}
