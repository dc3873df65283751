# A Fleet GitRepo on this repository installs fitout. docs/install.md has one to copy.
defaultNamespace: fitout-system
helm:
  releaseName: fitout
  chart: charts/fitout
  values:
    # No image is published. Name yours in annotations of the Fleet Cluster, so that this file needs no fork.
    image:
      repository: ${ index .ClusterAnnotations "fitout-image-repository" | default "localhost/fitout" | quote }
      tag: ${ index .ClusterAnnotations "fitout-image-tag" | default "" | quote }
