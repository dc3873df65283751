apiVersion: v1
kind: Namespace
metadata:
  name: platform
---
apiVersion: fleet.cattle.io/v1alpha1
kind: GitRepo
metadata:
  name: management
  namespace: fleet-local
spec:
  repo: https://git.example.com/platform/addons
  branch: main
  paths: [management]
  # Without this, deleting the GitRepo deletes the Clusters. Deleting a Cluster's file still deletes that Cluster.
  keepResources: true
---
apiVersion: fleet.cattle.io/v1alpha1
kind: GitRepo
metadata:
  name: addon-files
  # The AddonSet's namespace.
  namespace: platform
spec:
  repo: https://git.example.com/platform/addons
  branch: main
  paths: [bundles/*]
  # No cluster has this name, so Fleet only makes the Bundles. With no targets it would deploy to the group "default".
  targets:
    - clusterName: no-cluster
