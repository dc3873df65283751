# The chart's values for addon-components.yaml. clusterctl fills in the variables.
commonLabels:
  cluster.x-k8s.io/provider: addon-fitout
extraArgs:
  - --registration=${FITOUT_REGISTRATION:=}
  - --mirror=${FITOUT_MIRROR:=}
