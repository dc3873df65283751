apiVersion: v1
kind: Namespace
metadata:
  name: hosting
---
apiVersion: v1
kind: Namespace
metadata:
  name: team-a
---
apiVersion: v1
kind: Namespace
metadata:
  name: team-b
