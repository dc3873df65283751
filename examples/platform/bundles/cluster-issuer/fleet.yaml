# A bundle step names this.
name: cluster-issuer
# fitout delivers this folder. So Fleet must not, even if another GitRepo finds it.
targetCustomizations:
  - {name: nowhere, clusterSelector: {}, doNotDeploy: true}
