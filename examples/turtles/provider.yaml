# Has Rancher Turtles install fitout from the files of "make release". docs/install.md shows how to load them.
apiVersion: v1
kind: Namespace
metadata:
  name: fitout-system
---
apiVersion: turtles-capi.cattle.io/v1alpha1
kind: CAPIProvider
metadata:
  name: fitout
  namespace: fitout-system
spec:
  type: addon
  name: fitout
  version: v0.1.0
  # Turtles does not know this provider, so it needs exactly one of selector, url and oci.
  fetchConfig:
    selector:
      matchLabels: {provider-components: fitout}
