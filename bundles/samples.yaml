# "fitout images" and "fitout mirror" with no input plan each built-in on the first of these clusters that gets it.
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata: {name: sample}
spec: {version: v1.34.0}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: aws
spec:
  clusterNetwork: {pods: {cidrBlocks: [10.0.0.0/16]}}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: sample}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSCluster, name: sample}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata: {name: sample}
spec: {region: us-east-1}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: azure
spec:
  clusterNetwork: {pods: {cidrBlocks: [10.0.0.0/16]}}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: sample}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AzureCluster, name: sample}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AzureCluster
metadata: {name: sample}
spec: {location: westeurope}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: gcp
spec:
  clusterNetwork: {pods: {cidrBlocks: [10.0.0.0/16]}}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: sample}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: GCPCluster, name: sample}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: GCPCluster
metadata: {name: sample}
spec: {project: sample, region: europe-west2}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: hetzner
spec:
  clusterNetwork: {pods: {cidrBlocks: [10.0.0.0/16]}}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: sample}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: HetznerCluster, name: sample}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: HetznerCluster
metadata: {name: sample}
spec: {controlPlaneRegions: [fsn1], hetznerSecretRef: {name: sample}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: openstack
spec:
  clusterNetwork: {pods: {cidrBlocks: [10.0.0.0/16]}}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: sample}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: OpenStackCluster, name: sample}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: OpenStackCluster
metadata: {name: sample}
spec: {identityRef: {name: sample, cloudName: sample}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: vsphere
spec:
  clusterNetwork: {pods: {cidrBlocks: [10.0.0.0/16]}}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: sample}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: VSphereCluster, name: sample}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereCluster
metadata: {name: sample}
spec: {server: vcenter.invalid, identityRef: {kind: Secret, name: sample}}
