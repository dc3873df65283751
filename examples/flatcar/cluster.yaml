# Flatcar on AWS with no ClusterClass, and workers in a MachinePool.
# The objects are cut down to what fitout reads. A real cluster needs its provider's full Ignition set-up.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: flatcar-1
  namespace: flatcar
  labels: {os: flatcar}
spec:
  clusterNetwork:
    pods:
      cidrBlocks: [192.168.0.0/16]
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSCluster, name: flatcar-1}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: flatcar-1}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata:
  name: flatcar-1
  namespace: flatcar
spec:
  region: eu-central-1
  network:
    cni:
      cniIngressRules:
        - {description: BGP, protocol: tcp, fromPort: 179, toPort: 179}
        - {description: IP-in-IP, protocol: "4", fromPort: -1, toPort: 65535}
        - {description: Typha, protocol: tcp, fromPort: 5473, toPort: 5473}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata:
  name: flatcar-1
  namespace: flatcar
spec:
  version: v1.34.3
  kubeadmConfigSpec: {format: ignition}
  machineTemplate:
    spec:
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachineTemplate, name: flatcar-1-control-plane}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata:
  name: flatcar-1-control-plane
  namespace: flatcar
spec:
  template:
    spec:
      instanceType: m6i.large
      iamInstanceProfile: control-plane.cluster-api-provider-aws.sigs.k8s.io
      imageLookupBaseOS: flatcar-stable
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachinePool
metadata:
  name: flatcar-1-workers
  namespace: flatcar
spec:
  clusterName: flatcar-1
  replicas: 2
  template:
    spec:
      clusterName: flatcar-1
      version: v1.34.3
      bootstrap:
        configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfig, name: flatcar-1-workers}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachinePool, name: flatcar-1-workers}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfig
metadata:
  name: flatcar-1-workers
  namespace: flatcar
spec:
  format: ignition
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachinePool
metadata:
  name: flatcar-1-workers
  namespace: flatcar
spec:
  minSize: 1
  maxSize: 5
  ignition: {version: "2.3"}
  awsLaunchTemplate:
    instanceType: m6i.xlarge
    iamInstanceProfile: nodes.cluster-api-provider-aws.sigs.k8s.io
    imageLookupBaseOS: flatcar-stable
