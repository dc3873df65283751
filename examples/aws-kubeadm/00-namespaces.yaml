apiVersion: v1
kind: Namespace
metadata:
  name: capi-classes
---
apiVersion: v1
kind: Namespace
metadata:
  name: prod
