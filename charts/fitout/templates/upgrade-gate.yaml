{{- /*
A binding cannot tell a policy what it does, so warning and refusing are a policy each.
The expressions have no dollar sign or backslash, which clusterctl would substitute, and only the CEL of Kubernetes 1.30.
*/}}
{{- /* "helm upgrade --reuse-values" from an older chart has no upgradeGate. */}}
{{- $gate := .Values.upgradeGate | default dict }}
{{- if dig "enabled" true $gate }}
{{- range $action := list "Warn" "Deny" }}
{{- $name := printf "%s-upgrade-%s" (include "fitout.name" $) (lower $action) }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "fitout.labels" $ | nindent 4 }}
spec:
  # No fault of the gate's may block an edit.
  failurePolicy: Ignore
  paramKind: {apiVersion: fitout.cluster.x-k8s.io/v1alpha1, kind: ClusterAddons}
  matchConstraints:
    resourceRules:
      - {operations: [UPDATE], scope: Namespaced, apiVersions: ["*"], apiGroups: [cluster.x-k8s.io], resources: [clusters]}
      - {operations: [UPDATE], scope: Namespaced, apiVersions: ["*"], apiGroups: [controlplane.cluster.x-k8s.io], resources: ["*"]}
      - operations: [UPDATE]
        scope: Namespaced
        apiVersions: ["*"]
        apiGroups: [infrastructure.cluster.x-k8s.io]
        resources: [azuremanagedcontrolplanes, azureasomanagedcontrolplanes, gcpmanagedcontrolplanes, vclusters]
      {{- range $gate.extraControlPlanes }}
      {{- $parts := splitn "." 2 . }}
      - {operations: [UPDATE], scope: Namespaced, apiVersions: ["*"], apiGroups: [{{ quote $parts._1 }}], resources: [{{ quote $parts._0 }}]}
      {{- end }}
  # This runs for each ClusterAddons of the namespace, so it is one short test. At most one gets further.
  matchConditions:
    - name: own-cluster
      expression: >-
        request.resource.group == 'cluster.x-k8s.io' ? params.metadata.name == request.name
        : params.?status.?upgradeGate.?controlPlane.orValue('') == request.kind.kind + '/' + request.name
  variables:
    # The minors before the edit, after it, and of each override; 0 for none. Other majors are a product's own numbering.
    - name: minors
      expression: >-
        ([oldObject, object].map(o, [o.?spec.?topology.?version, o.?spec.?version, o.?spec.?controlPlaneVersion, o.?spec.?kubernetesVersion, o.?spec.?agentConfig.?version])
        + [[object.metadata.?annotations[?'fitout.cluster.x-k8s.io/allow-kubernetes']]]
        + [[request.resource.group == 'cluster.x-k8s.io' ? optional.none() : params.?status.?upgradeGate.?allowed]])
        .map(fields, (fields.map(f, string(f.orValue('')).trim().find('^v?1[.][0-9]{1,6}')).filter(v, v != '') + ['1.0'])[0])
        .map(v, int(v.split('.')[1]))
    # Velero updates an object that exists, and names the restore in a label.
    - name: restored
      expression: >-
        object.metadata.?labels[?'velero.io/restore-name'].orValue('') != '' &&
        object.metadata.labels['velero.io/restore-name'] != oldObject.metadata.?labels[?'velero.io/restore-name'].orValue('')
    - name: limits
      expression: >-
        params.?status.?upgradeGate.?limits.orValue([]).filter(l, l.action == '{{ $action }}' && int(l.kubernetes.split('.')[1]) <= variables.minors[1])
  validations:
    - expression: >-
        [0, 2, 3].exists(i, variables.minors[1] <= variables.minors[i]) || variables.restored || size(variables.limits) == 0
      reason: Forbidden
      # The API server drops a long message, so only three add-ons are explained.
      messageExpression: >-
        variables.limits.map(l, string(l.addon)).join(', ') + ' cannot follow Cluster ' + request.namespace + '/' + params.metadata.name
        + ' to Kubernetes 1.' + string(variables.minors[1]) + ': '
        + [0, 1, 2].filter(i, i < size(variables.limits)).map(i, string(variables.limits[i].message)).join('. ')
        {{- if eq $action "Deny" }}
        + '. To upgrade regardless, annotate the ' + request.kind.kind + ' with fitout.cluster.x-k8s.io/allow-kubernetes=1.' + string(variables.minors[1])
        {{- end }}
      message: an add-on cannot follow this Kubernetes upgrade; see status.upgradeGate of the cluster's ClusterAddons
{{- range $subject := list "clusters" "control-planes" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}-{{ $subject }}
  labels: {{- include "fitout.labels" $ | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [{{ $action }}]
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
  matchResources:
    {{- if eq $subject "clusters" }}
    resourceRules:
    {{- else }}
    # What a class made is not looked at: its Cluster's edit has passed already.
    objectSelector:
      matchExpressions: [{key: topology.cluster.x-k8s.io/owned, operator: DoesNotExist}]
    excludeResourceRules:
    {{- end }}
      - {operations: [UPDATE], apiVersions: ["*"], apiGroups: [cluster.x-k8s.io], resources: [clusters]}
{{- end }}
{{- end }}
{{- end }}
