# Flatcar needs no values of its own: no built-in add-on writes under its read-only /usr.
apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: AddonSet
metadata:
  name: flatcar
  namespace: flatcar
spec:
  clusters:
    selector:
      matchLabels: {os: flatcar}
  addons:
    - name: aws-ccm
    - name: calico
    - name: aws-ebs-csi
