apiVersion: v1
kind: Namespace
metadata:
  name: clusters
---
apiVersion: fleet.cattle.io/v1alpha1
kind: GitRepo
metadata:
  name: management
  namespace: fleet-local
spec:
  repo: https://git.example.com/platform/clusters
  branch: main
  paths: [management]
  # Without this, deleting the GitRepo deletes the Clusters. Deleting a Cluster's file still deletes that Cluster.
  keepResources: true
---
apiVersion: fleet.cattle.io/v1alpha1
kind: GitRepo
metadata:
  name: workloads
  # Under Rancher: fleet-default.
  namespace: clusters
spec:
  repo: https://git.example.com/platform/clusters
  branch: main
  paths: [bundles/*]
