# An add-on of your own that branches on the Ignition version. Each node pool gets a ConfigMap
# with an Ignition snippet in the syntax that the pool understands.
apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata:
  name: node-snippets
  namespace: ignition
spec:
  namespace: kube-system
  skip: "{{ if not .Facts.Ignition }}no node pool boots with Ignition{{ end }}"
  steps:
    - name: snippets
      manifests:
        - template: true
          inline: |
            {{- range .Facts.NodePools }}
            {{- if .Ignition }}
            {{- $file := dict "path" "/etc/sysctl.d/90-watches.conf" "contents" (dict "source" "data:,fs.inotify.max_user_watches=524288") }}
            {{- $version := "3.0.0" }}
            {{- if hasPrefix "2." .IgnitionVersion }}
              {{- /* Version 2 names each file's filesystem; version 3 has no such field. */}}
              {{- $version = "2.3.0" }}
              {{- $file = set $file "filesystem" "root" }}
            {{- end }}
            ---
            apiVersion: v1
            kind: ConfigMap
            metadata:
              name: {{ printf "ignition-%s" .Name | toJson }}
            data:
              os: {{ toJson .OS }}
              snippet.ign: {{ dict "ignition" (dict "version" $version) "storage" (dict "files" (list $file)) | toJson | toJson }}
            {{- end }}
            {{- end }}
---
apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: AddonSet
metadata:
  name: node-snippets
  namespace: ignition
spec:
  clusters:
    selector: {}
  addons:
    - name: node-snippets
