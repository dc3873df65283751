apiVersion: v2
name: fitout
description: Gives Cluster API clusters the add-ons of their ClusterClass, through Rancher Fleet
type: application
version: 0.1.0
appVersion: v0.1.0
# The CRDs' validation rules need the CEL of this version.
kubeVersion: ">=1.30.0-0"
keywords: [cluster-api, fleet, add-ons]
annotations:
  catalog.cattle.io/display-name: fitout
  catalog.cattle.io/namespace: fitout-system
  catalog.cattle.io/release-name: fitout
