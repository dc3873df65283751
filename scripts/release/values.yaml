# The chart's values for addon-components.yaml. clusterctl fills in the variables.
commonLabels:
  cluster.x-k8s.io/provider: addon-fitout
extraArgs:
  # clusterctl requires a variable whose default is empty, so the default is YAML's empty string, in an item of its own.
  - --registration
  - ${FITOUT_REGISTRATION:=""}
  - --mirror
  - ${FITOUT_MIRROR:=""}
