# A chart as CAAPF's users deliver it: chosen by class, with values from the Cluster.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: us-1
  namespace: prod
  labels:
    env: dev
spec:
  clusterNetwork:
    pods:
      cidrBlocks: [192.168.0.0/16]
  topology:
    classRef:
      name: standard
    version: v1.34.1
---
apiVersion: fleet.cattle.io/v1alpha1
kind: HelmOp
metadata:
  name: calico-cni
  namespace: prod
spec:
  defaultNamespace: tigera-operator
  helm:
    releaseName: projectcalico
    repo: https://docs.tigera.io/calico/charts
    chart: tigera-operator
    version: v3.31.7
    values:
      goldmane:
        enabled: true
    templateValues:
      installation: |-
        calicoNetwork:
          ipPools:
            ${- range .ClusterValues.Cluster.spec.clusterNetwork.pods.cidrBlocks }
            - cidr: "${ . }"
            ${- end }
  targets:
    - name: development
      clusterSelector:
        matchLabels:
          clusterclass-name.fleet.addons.cluster.x-k8s.io: standard
          env: dev
      helm:
        values:
          goldmane:
            enabled: false
    - name: others
      clusterSelector:
        matchLabels:
          clusterclass-name.fleet.addons.cluster.x-k8s.io: standard
