# No add-on is named here: versions, pod networks and regions follow from each Cluster.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: eu-1
  namespace: prod
spec:
  clusterNetwork:
    pods:
      cidrBlocks: [192.168.0.0/16]
  topology:
    classRef: {name: aws-kubeadm-example, namespace: capi-classes}
    version: v1.34.3
    controlPlane: {replicas: 3}
    workers:
      machineDeployments:
        - {class: general, name: general, replicas: 2}
    variables:
      - {name: region, value: eu-west-1}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: us-1
  namespace: prod
spec:
  clusterNetwork:
    pods:
      cidrBlocks: [172.20.0.0/16]
  topology:
    classRef: {name: aws-kubeadm-example, namespace: capi-classes}
    version: v1.33.4
    controlPlane: {replicas: 3}
    workers:
      machineDeployments:
        - {class: general, name: general, replicas: 2}
    variables:
      - {name: region, value: us-east-2}
