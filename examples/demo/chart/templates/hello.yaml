apiVersion: v1
kind: ConfigMap
metadata:
  name: hello
data:
  greeting: {{ .Values.greeting | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hello
spec:
  selector:
    matchLabels: {app: hello}
  template:
    metadata:
      labels: {app: hello}
    spec:
      containers:
        - name: hello
          image: {{ .Values.image | quote }}
          envFrom:
            - configMapRef: {name: hello}
