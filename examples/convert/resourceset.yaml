# A cluster that gets its network and its registry credentials from ClusterResourceSets.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: eu-1
  namespace: prod
  labels:
    cni: kindnet
    env: prod
spec:
  clusterNetwork:
    pods:
      cidrBlocks: [10.244.0.0/16]
---
apiVersion: addons.cluster.x-k8s.io/v1beta2
kind: ClusterResourceSet
metadata:
  name: network
  namespace: prod
spec:
  strategy: ApplyOnce
  clusterSelector:
    matchLabels:
      cni: kindnet
  resources:
    - kind: ConfigMap
      name: kindnet
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: kindnet
  namespace: prod
data:
  # Cut down to show the conversion: it would not run a network.
  resources: |
    apiVersion: v1
    kind: ServiceAccount
    metadata:
      name: kindnet
      namespace: kube-system
    ---
    apiVersion: apps/v1
    kind: DaemonSet
    metadata:
      name: kindnet
      namespace: kube-system
    spec:
      selector:
        matchLabels: {app: kindnet}
      template:
        metadata:
          labels: {app: kindnet}
        spec:
          hostNetwork: true
          serviceAccountName: kindnet
          containers:
            - name: kindnet
              image: registry.example.com/kindnetd:v1.0.0
---
apiVersion: addons.cluster.x-k8s.io/v1beta1
kind: ClusterResourceSet
metadata:
  name: registry-login
  namespace: prod
spec:
  strategy: Reconcile
  clusterSelector:
    matchExpressions:
      - {key: env, operator: In, values: [prod, staging]}
  resources:
    - kind: Secret
      name: registry-login
---
apiVersion: v1
kind: Secret
metadata:
  name: registry-login
  namespace: prod
type: addons.cluster.x-k8s.io/resource-set
stringData:
  login.yaml: |
    apiVersion: v1
    kind: Secret
    metadata:
      name: registry-login
      namespace: kube-system
    stringData:
      password: example-password
