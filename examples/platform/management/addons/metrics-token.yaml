apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata: {name: metrics-token, namespace: platform}
spec:
  description: The token with which this cluster, and no other, sends its metrics
  namespace: monitoring
  valuesFrom:
    - clusterSecret: "{{ .Cluster.metadata.name }}-metrics"
      key: token
      path: token
  steps:
    - name: secret
      manifests:
        - template: true
          inline: |
            apiVersion: v1
            kind: Secret
            metadata: {name: metrics-token}
            stringData:
              token: {{ .Values.token }}
