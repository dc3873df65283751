apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata: {name: ingress-nginx, namespace: platform}
spec:
  namespace: ingress-nginx
  namespaceLabels: {pod-security.kubernetes.io/enforce: baseline}
  dependsOn: [cni]
  values:
    controller:
      # Where the cloud has load balancers, leave this out.
      service: {type: NodePort}
  steps:
    - name: chart
      releaseName: ingress-nginx
      helm: {repo: "https://kubernetes.github.io/ingress-nginx", chart: ingress-nginx, version: 4.15.1}
      # The chart has no value for this field.
      patches:
        - target: {kind: Deployment, name: ingress-nginx-controller}
          patch: |
            - {op: add, path: /spec/template/spec/enableServiceLinks, value: false}
