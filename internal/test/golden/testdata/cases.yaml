# Each case is one entry and its Addon, for the cluster in cluster.yaml. An Addon without steps gets one ConfigMap.
- name: plain
- name: controls
  entry:
    removalPolicy: Uninstall
    adopt: true
    prune: true
    driftPolicy: Correct
    chartDelivery: Reference
    overrides: [{clusterNames: [us-1], paused: true}]
- name: once
  entry:
    syncPolicy: Once
- name: drift-report
  entry:
    driftPolicy: Report
- name: ignore-drift
  addon:
    ignoreDrift: [{apiVersion: v1, kind: ConfigMap, name: app, paths: [/data, /metadata/labels]}]
- name: versions
  addon:
    versions: [{version: 3.0.0, kubernetes: ">=1.35"}, {version: 2.0.0, kubernetes: ">=1.34 <1.35"}, {version: 1.0.0}]
- name: version-pinned
  entry:
    version: 1.0.0
  addon:
    versions: [{version: 3.0.0, kubernetes: ">=1.35"}, {version: 2.0.0, kubernetes: ">=1.34 <1.35"}, {version: 1.0.0}]
- name: overrides
  entry:
    overrides:
      - {selector: {matchLabels: {env: prod}}, values: {zone: b, count: 2}}
      - {selector: {matchExpressions: [{key: env, operator: In, values: [dev]}]}, values: {zone: c}}
      - {clusterNames: [eu-1], version: 1.0.0}
  addon:
    versions: [{version: 3.0.0, kubernetes: ">=1.35"}, {version: 2.0.0, kubernetes: ">=1.34 <1.35"}, {version: 1.0.0}]
- name: overrides-unmatched
  entry:
    overrides: [{clusterNames: [us-1], values: {zone: c}}]
- name: inputs
  imageRegistry: registry.example.com/
  entry:
    valuesTemplate: |
      owner: {{ toJson .Cluster.metadata.annotations.owner }}
      absent: {{ index .Cluster.metadata.labels "absent" | toJson }}
  addon:
    role: cni
    bootstrap: true
    skip: "{{ if .Facts.Hosted }}it has no nodes{{ end }}"
    valuesTemplate: |
      cidrs: {{ toJson .Facts.PodCIDRs }}
      region: {{ .InfraCluster.spec.region }}
      replicas: {{ .ControlPlane.spec.replicas }}
    steps:
      - name: main
        manifests:
          - template: true
            inline: |
              apiVersion: v1
              kind: ConfigMap
              metadata: {name: app}
              data: {values: {{ toJson .Values | toJson }}, minor: {{ toJson .Facts.KubernetesMinor }}, registry: {{ .ImageRegistry }}}
- name: inputs-whole
  addon:
    valuesTemplate: |
      facts: {{ toJson .Facts }}
      cluster: {{ toJson .Cluster }}
      controlPlane: {{ toJson .ControlPlane }}
      infrastructure: {{ toJson .InfraCluster }}
- name: manifests
  addon:
    namespace: apps
    steps:
      - name: main
        releaseName: named
        manifests:
          - inline: |
              apiVersion: v1
              kind: Namespace
              metadata: {name: apps}
              ---
              apiVersion: v1
              kind: ConfigMap
              metadata: {name: scalars}
              data: {bool: "yes", octal: "0755", float: "1.10", empty: "", text: "Zoë <b> & {{ x }} ${y}", lines: "one\ntwo\n"}
              ---
              apiVersion: v1
              kind: ConfigMap
              metadata: {name: what-helm-would-change}
              data: {missing: <no value>, tail: "end\n\n"}
              ---
              apiVersion: batch/v1
              kind: Job
              metadata: {name: hook, annotations: {helm.sh/hook: pre-install}}
              spec:
                activeDeadlineSeconds: 10000000
                template: {spec: {restartPolicy: Never, containers: [{name: run, image: example.com/run:1}]}}
      - name: second
        namespace: other
        manifests:
          - inline: '{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "from-json"}}'
- name: crds
  addon:
    steps:
      - name: main
        manifests:
          - inline: |
              apiVersion: example.com/v1
              kind: Widget
              metadata: {name: first}
              spec: {ratio: 0.5}
              ---
              apiVersion: apiextensions.k8s.io/v1
              kind: CustomResourceDefinition
              metadata: {name: widgets.example.com}
              spec:
                group: example.com
                scope: Cluster
                names: {kind: Widget, plural: widgets}
                versions:
                  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
- name: compressed
  addon:
    steps:
      - name: below
        manifests:
          - template: true
            inline: '{apiVersion: v1, kind: ConfigMap, metadata: {name: below}, data: {text: {{ repeat 10 "filler" }}}}'
      - name: above
        manifests:
          - template: true
            inline: '{apiVersion: v1, kind: ConfigMap, metadata: {name: above}, data: {text: {{ repeat 5500 "filler" }}}}'
- name: kustomize
  addon:
    steps:
      - name: main
        kustomize:
          files:
            kustomization.yaml: |
              namespace: apps
              namePrefix: my-
              resources: [account.yaml]
              configMapGenerator: [{name: settings, literals: [level=debug]}]
            account.yaml: "{apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}"
- name: configmap-sources
  entry:
    valuesFrom: [{configMap: values}, {configMap: values, key: more.yaml}]
  addon:
    steps: [{name: main, manifests: [{configMap: files, template: true}]}]
  objects: |
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: values, namespace: prod}
    data: {values.yaml: "zone: a", more.yaml: "zone: b", unused: left out of the revision}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: files, namespace: prod}
    data:
      b.yaml: "{apiVersion: v1, kind: ConfigMap, metadata: {name: b}, data: {zone: {{ .Values.zone }}}}"
      a.yaml: "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"
- name: secret-manifests
  addon:
    steps: [{name: main, manifests: [{secret: files}]}]
  objects: |
    ---
    apiVersion: v1
    kind: Secret
    metadata: {name: files, namespace: prod}
    stringData:
      secret.yaml: "{apiVersion: v1, kind: Secret, metadata: {name: token}, stringData: {token: hidden-token}}"
      config.yaml: "{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {zone: hidden-zone}}"
- name: chart
  entry:
    values: {zone: b, replicas: 3, ratio: 0.5, big: 10000000, text: "<a> & b", nested: {list: [1, two]}}
  addon:
    values: {zone: a, fromAddon: true}
    namespace: apps
    steps: [{name: chart, helm: {repo: "https://charts.example.com", chart: small, version: 1.0.0}}]
- name: chart-oci
  addon:
    steps: [{name: chart, helm: {repo: "oci://registry.example.com/charts", chart: small, version: 1.0.0}}]
- name: chart-archive
  addon:
    steps: [{name: chart, helm: {chart: "https://example.com/files/small-1.0.0.tgz"}}]
- name: chart-embedded
  entry:
    chartDelivery: Embed
  addon:
    steps:
      - {name: small, helm: {repo: "https://charts.example.com", chart: small, version: 1.0.0}}
      - {name: large, helm: {repo: "https://charts.example.com", chart: large, version: 1.0.0}}
- name: chart-credentials
  addon:
    steps: [{name: chart, helm: {repo: "https://charts.example.com", chart: small, version: 1.0.0, secret: login}}]
  objects: |
    ---
    apiVersion: v1
    kind: Secret
    metadata: {name: login, namespace: prod}
    stringData: {username: reader, password: not-a-password}
- name: secret-values
  entry:
    valuesFrom: [{secret: values}]
  addon:
    namespace: apps
    steps: [{name: chart, helm: {repo: "https://charts.example.com", chart: small, version: 1.0.0}}]
  objects: |
    ---
    apiVersion: v1
    kind: Secret
    metadata: {name: values, namespace: prod}
    stringData: {values.yaml: "zone: hidden-zone"}
- name: fleet-label-value
  entry:
    values: {zone: global.fleet.clusterLabels.zone}
  addon:
    namespace: apps
    steps: [{name: chart, helm: {repo: "https://charts.example.com", chart: small, version: 1.0.0}}]
