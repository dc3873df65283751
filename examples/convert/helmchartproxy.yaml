# A chart as CAAPH delivers it to the clusters of the other files, with values from the Cluster.
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: HelmChartProxy
metadata:
  name: ingress
  namespace: prod
spec:
  clusterSelector:
    matchLabels:
      env: prod
  repoURL: https://kubernetes.github.io/ingress-nginx
  chartName: ingress-nginx
  version: 4.15.1
  releaseName: ingress-nginx
  namespace: ingress
  options:
    wait: true
    timeout: 5m
  valuesTemplate: |
    commonLabels:
      cluster: {{ .Cluster.metadata.name }}
    controller:
      replicaCount: {{ .Cluster.metadata.labels.ingresses | default 2 }}
      config:
        proxy-real-ip-cidr: {{ .Cluster.spec.clusterNetwork.pods.cidrBlocks | join "," }}
