---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata: {name: eu-1, namespace: prod}
spec: {region: eu-west-1}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata: {name: eu-1, namespace: prod}
spec: {version: v1.34.3, replicas: 3}
---
{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster,
  metadata: {name: eu-1, namespace: prod, labels: {env: prod}, annotations: {owner: "Zoë <ops> & co"}},
  spec: {
    clusterNetwork: {pods: {cidrBlocks: [10.1.0.0/16, "fd00::/56"]}, services: {cidrBlocks: [10.96.0.0/12]}},
    infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSCluster, name: eu-1},
    controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: eu-1}}}
