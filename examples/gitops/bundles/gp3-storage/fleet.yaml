# fitout puts these labels on each Fleet Cluster. They replace the targets of whichever GitRepo finds this folder.
overrideTargets:
  - clusterSelector:
      matchLabels:
        cluster-api.cattle.io/clusterclass-name: aws
        cluster-api.cattle.io/clusterclass-namespace: classes
# Fleet would otherwise uninstall the bundle from a cluster that stops matching.
keepResources: true
