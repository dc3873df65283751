# Every cluster of the class gets these add-ons, in whichever namespace it is.
apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: AddonSet
metadata:
  name: aws-kubeadm
  namespace: capi-classes
spec:
  clusters:
    classes:
      - name: aws-kubeadm-example
  addons:
    - name: aws-ccm
    - name: calico
    - name: aws-ebs-csi
    - name: olm
