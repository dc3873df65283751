# "KEEP=1 make demo" gives these to a few more clusters of the example's class, and then raises the version of ingress.
apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata: {name: ingress, namespace: capi-classes}
spec:
  namespace: ingress
  dependsOn: [cni]
  versions:
    - {version: v2.5.0, kubernetes: "<1.36"}
    - {version: v2.4.1, kubernetes: "<1.35"}
  steps:
    - name: controller
      manifests:
        - template: true
          inline: |
            apiVersion: apps/v1
            kind: Deployment
            metadata: {name: ingress}
            spec:
              selector: {matchLabels: {app: ingress}}
              template:
                metadata: {labels: {app: ingress}}
                spec:
                  containers: [{name: main, image: "registry.example.com/ingress:{{ .Version }}"}]
---
apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata: {name: logs, namespace: capi-classes}
spec:
  namespace: logs
  dependsOn: [cni]
  versions: [{version: v3.2.0}]
  steps:
    - name: config
      manifests:
        - template: true
          inline: "{apiVersion: v1, kind: ConfigMap, metadata: {name: logs}, data: {cluster: '{{ .Cluster.metadata.name }}'}}"
---
apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: AddonSet
metadata: {name: platform, namespace: capi-classes}
spec:
  clusters:
    classes: [{name: aws-kubeadm-example}]
    selector: {matchExpressions: [{key: env, operator: Exists}]}
  addons:
    - {name: ingress, version: v2.4.1}
    - {name: logs}
  rollout:
    waves:
      - {name: dev, selector: {matchLabels: {env: dev}}}
      - {name: staging, selector: {matchLabels: {env: staging}}, soak: 20s}
      - {name: prod, selector: {matchLabels: {env: prod}}, approval: Manual}
