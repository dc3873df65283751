# Kamaji runs each control plane as pods on the management cluster, so a tenant has worker nodes only.
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata:
  name: hosted
  namespace: hosting
spec:
  infrastructure:
    templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DockerClusterTemplate, name: hosted}
  controlPlane:
    templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1alpha2, kind: KamajiControlPlaneTemplate, name: hosted}
  workers:
    machineDeployments:
      - class: general
        bootstrap:
          templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate, name: hosted}
        infrastructure:
          templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DockerMachineTemplate, name: hosted}
---
apiVersion: controlplane.cluster.x-k8s.io/v1alpha2
kind: KamajiControlPlaneTemplate
metadata:
  name: hosted
  namespace: hosting
spec:
  template:
    spec:
      # OLM serves an API from a pod, which the hosted API server reaches through konnectivity.
      addons: {konnectivity: {}, coreDNS: {}, kubeProxy: {}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: DockerClusterTemplate
metadata:
  name: hosted
  namespace: hosting
spec:
  template:
    spec: {}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: hosted
  namespace: hosting
spec:
  template:
    spec: {}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: DockerMachineTemplate
metadata:
  name: hosted
  namespace: hosting
spec:
  template:
    spec: {}
