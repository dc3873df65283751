apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: AddonSet
metadata:
  name: aws
  namespace: classes
spec:
  clusters:
    classes: [{name: aws}]
  addons:
    - name: aws-ccm
    - name: calico
    - name: aws-ebs-csi
  # A merged change reaches production once staging has run it for ten minutes.
  rollout:
    waves:
      - name: staging
        selector: {matchLabels: {env: staging}}
    soak: 10m
    onFailure: Rollback
