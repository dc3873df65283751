# One cluster on Flatcar with Ignition 2, and one on Fedora CoreOS with Ignition 3.
# The objects are cut down to what fitout reads. A real cluster needs its provider's full Ignition set-up.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: flatcar-v2
  namespace: ignition
spec:
  clusterNetwork:
    pods:
      cidrBlocks: [192.168.0.0/16]
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSCluster, name: flatcar-v2}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: flatcar-v2}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata:
  name: flatcar-v2
  namespace: ignition
spec:
  region: eu-central-1
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata:
  name: flatcar-v2
  namespace: ignition
spec:
  version: v1.34.3
  kubeadmConfigSpec: {format: ignition}
  machineTemplate:
    spec:
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachineTemplate, name: flatcar-v2-control-plane}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata:
  name: flatcar-v2-control-plane
  namespace: ignition
spec:
  template:
    spec:
      instanceType: m6i.large
      iamInstanceProfile: control-plane.cluster-api-provider-aws.sigs.k8s.io
      imageLookupBaseOS: flatcar-stable
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: fcos-v3
  namespace: ignition
spec:
  clusterNetwork:
    pods:
      cidrBlocks: [192.168.0.0/16]
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSCluster, name: fcos-v3}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: RKE2ControlPlane, name: fcos-v3}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata:
  name: fcos-v3
  namespace: ignition
spec:
  region: eu-central-1
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: RKE2ControlPlane
metadata:
  name: fcos-v3
  namespace: ignition
spec:
  version: v1.34.3+rke2r1
  agentConfig: {format: ignition}
  machineTemplate:
    spec:
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachineTemplate, name: fcos-v3-control-plane}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata:
  name: fcos-v3-control-plane
  namespace: ignition
spec:
  template:
    spec:
      instanceType: m6i.large
      iamInstanceProfile: control-plane.cluster-api-provider-aws.sigs.k8s.io
      imageLookupBaseOS: fedora-coreos
      ignition: {version: "3.4"}
