apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata:
  name: cert-manager
spec:
  description: cert-manager with its CRDs, and no issuer
  namespace: cert-manager
  dependsOn: [cni]
  versions:
    - {version: v1.21.1}
  maxMinorStep: 1
  skip: |
    {{- if has "cert-manager" .Facts.ManagedAddons -}}
    {{ .Facts.Distribution | default "the provider" }} supplies it as its own add-on cert-manager
    {{- end -}}
  healthChecks:
    - {apiVersion: apps/v1, kind: Deployment, namespace: cert-manager, name: cert-manager}
    - {apiVersion: apps/v1, kind: Deployment, namespace: cert-manager, name: cert-manager-webhook}
    # Until the CA is injected, the API server refuses every Issuer and Certificate.
    - apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingWebhookConfiguration
      name: cert-manager-webhook
      readyWhen: self.webhooks.all(w, size(w.clientConfig.caBundle) > 0)
  rivals:
    - {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, name: cert-manager-webhook}
  excludes:
    # A release cannot change its namespace, and two controllers would both issue each certificate.
    - {apiVersion: apps/v1, kind: Deployment, namespace: kube-system, name: cert-manager}
    - {apiVersion: apps/v1, kind: Deployment, namespace: default, name: cert-manager}
  ignoreDrift:
    # Kubernetes 1.30 drops the field.
    - {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, name: certificates.cert-manager.io, paths: [/spec/versions/0/selectableFields]}
    - {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, name: certificaterequests.cert-manager.io, paths: [/spec/versions/0/selectableFields]}
    - {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, name: challenges.acme.cert-manager.io, paths: [/spec/versions/0/selectableFields]}
    - {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, name: orders.acme.cert-manager.io, paths: [/spec/versions/0/selectableFields]}
  images:
    - repository: quay.io/jetstack/cert-manager-controller
    - repository: quay.io/jetstack/cert-manager-cainjector
    - repository: quay.io/jetstack/cert-manager-webhook
    - repository: quay.io/jetstack/cert-manager-acmesolver
  values:
    crds: {enabled: true}
    # Fleet gives this hook 30 s, which a first pull can exceed. The health checks wait in its place.
    startupapicheck: {enabled: false}
  valuesTemplate: |
    {{- if semverCompare "<1.15.0-0" .Version }}
    {{- /* These charts have no crds.enabled. */}}
    installCRDs: true
    {{- end }}
    {{- if eq .Facts.Distribution "gke" }}
    {{- /* Autopilot forbids the chart's default, kube-system. */}}
    global: {leaderElection: {namespace: cert-manager}}
    {{- end }}
    {{- /* Each image is named in full, as charts of earlier versions have no imageRegistry. */}}
    {{- $parts := dict }}
    {{- with $registry := .ImageRegistry }}
    image: {repository: {{ printf "%s/jetstack/cert-manager-controller" . | toJson }}}
      {{- range list "acmesolver" "cainjector" "startupapicheck" "webhook" }}
        {{- $_ := set $parts . (dict "image" (dict "repository" (printf "%s/jetstack/cert-manager-%s" $registry .))) }}
      {{- end }}
    {{- end }}
    {{- if and (eq .Facts.Distribution "eks") (not .Facts.CNI) }}
      {{- /* EKS's API server reaches only addresses of the VPC. The chart's port is the kubelet's. */}}
      {{- $strategy := dict "type" "RollingUpdate" "rollingUpdate" (dict "maxUnavailable" 1) }}
      {{- $parts = merge $parts (dict "webhook" (dict "hostNetwork" true "securePort" 10260 "strategy" $strategy)) }}
    {{- end }}
    {{ with $parts }}{{ toYaml . }}{{ end }}
  steps:
    - name: chart
      releaseName: cert-manager
      helm: {repo: "https://charts.jetstack.io", chart: cert-manager}
