# One node in Docker, which runs the workloads too. Put your own Clusters in its place.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: dev, namespace: platform}
spec:
  clusterNetwork:
    pods:
      cidrBlocks: [10.244.0.0/16]
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: DockerCluster, name: dev}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: dev}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: DockerCluster
metadata: {name: dev, namespace: platform}
spec: {}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata: {name: dev, namespace: platform}
spec:
  version: v1.34.3
  replicas: 1
  machineTemplate:
    spec:
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: DockerMachineTemplate, name: dev}
  kubeadmConfigSpec:
    initConfiguration:
      nodeRegistration: {taints: []}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: DockerMachineTemplate
metadata: {name: dev, namespace: platform}
spec:
  template:
    spec: {}
