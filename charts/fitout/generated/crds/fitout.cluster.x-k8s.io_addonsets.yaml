---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    clusterctl.cluster.x-k8s.io: ""
    clusterctl.cluster.x-k8s.io/move: ""
  name: addonsets.fitout.cluster.x-k8s.io
spec:
  group: fitout.cluster.x-k8s.io
  names:
    categories:
    - fitout
    - cluster-api
    kind: AddonSet
    listKind: AddonSetList
    plural: addonsets
    singular: addonset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.clusters
      name: Clusters
      type: integer
    - jsonPath: .status.readyClusters
      name: Up-to-date
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: AddonSet says which clusters get which add-ons.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: spec selects clusters and lists their add-ons.
            properties:
              addons:
                description: addons are what each selected cluster gets.
                items:
                  description: Entry gives one add-on to a set's clusters. It is hashed
                    into revisions, so a new field must be omitted when empty.
                  properties:
                    adopt:
                      description: adopt takes over objects that are already on the
                        cluster.
                      type: boolean
                    chartDelivery:
                      description: chartDelivery is Reference, the default, where
                        the cluster pulls the chart, or Embed.
                      enum:
                      - Reference
                      - Embed
                      type: string
                    driftPolicy:
                      description: driftPolicy is Correct, the default, or Report.
                      enum:
                      - Correct
                      - Report
                      type: string
                    name:
                      description: name is an Addon in the set's namespace, else the
                        built-in of that name.
                      maxLength: 63
                      minLength: 1
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    overrides:
                      description: overrides change the entry for some clusters. Later
                        ones win.
                      items:
                        description: Override changes an entry for the clusters that
                          it matches.
                        properties:
                          clusterNames:
                            description: clusterNames are Cluster names, each as NAME
                              or NAMESPACE/NAME.
                            items:
                              maxLength: 127
                              type: string
                            maxItems: 1024
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: set
                          patches:
                            description: patches apply after the entry's.
                            items:
                              description: Patch changes rendered objects, as a patch
                                in a kustomization does.
                              properties:
                                optional:
                                  description: optional says that matching nothing
                                    is no error.
                                  type: boolean
                                patch:
                                  description: patch is a strategic merge patch or
                                    a list of JSON 6902 operations, as YAML or JSON.
                                  maxLength: 65536
                                  minLength: 1
                                  type: string
                                target:
                                  description: target selects the objects. Left out,
                                    a strategic merge patch changes the object that
                                    it names.
                                  properties:
                                    annotationSelector:
                                      description: annotationSelector matches annotations
                                        in the same way.
                                      maxLength: 1024
                                      type: string
                                    group:
                                      description: group is the API group.
                                      maxLength: 253
                                      type: string
                                    kind:
                                      description: kind is the kind.
                                      maxLength: 253
                                      type: string
                                    labelSelector:
                                      description: labelSelector matches labels, as
                                        in app=web.
                                      maxLength: 1024
                                      type: string
                                    name:
                                      description: name is the name.
                                      maxLength: 253
                                      type: string
                                    namespace:
                                      description: namespace is the namespace.
                                      maxLength: 253
                                      type: string
                                    version:
                                      description: version is the API version.
                                      maxLength: 63
                                      type: string
                                  type: object
                                template:
                                  description: template says that patch is a template.
                                    It sees no values from Secrets, and does nothing
                                    if it prints nothing.
                                  type: boolean
                              required:
                              - patch
                              type: object
                            maxItems: 16
                            type: array
                            x-kubernetes-list-type: atomic
                          paused:
                            description: paused stops or resumes delivery on these
                              clusters.
                            type: boolean
                          selector:
                            description: selector matches the Cluster's labels.
                            properties:
                              matchExpressions:
                                description: matchExpressions is a list of label selector
                                  requirements. The requirements are ANDed.
                                items:
                                  description: |-
                                    A label selector requirement is a selector that contains values, a key, and an operator that
                                    relates the key and values.
                                  properties:
                                    key:
                                      description: key is the label key that the selector
                                        applies to.
                                      type: string
                                    operator:
                                      description: |-
                                        operator represents a key's relationship to a set of values.
                                        Valid operators are In, NotIn, Exists and DoesNotExist.
                                      type: string
                                    values:
                                      description: |-
                                        values is an array of string values. If the operator is In or NotIn,
                                        the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                        the values array must be empty. This array is replaced during a strategic
                                        merge patch.
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  required:
                                  - key
                                  - operator
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                              matchLabels:
                                additionalProperties:
                                  type: string
                                description: |-
                                  matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                  map is equivalent to an element of matchExpressions, whose key field is "key", the
                                  operator is "In", and the values array contains only "value". The requirements are ANDed.
                                type: object
                            type: object
                            x-kubernetes-map-type: atomic
                          values:
                            description: values are merged over the entry's.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          valuesFrom:
                            description: valuesFrom are merged in order, after the
                              entry's.
                            items:
                              description: ValuesSource is a key of a ConfigMap or
                                Secret that holds values as YAML, or the text of one
                                value.
                              properties:
                                clusterConfigMap:
                                  description: |-
                                    clusterConfigMap is a template that names a ConfigMap in the Cluster's namespace.
                                    That must have the label fitout.cluster.x-k8s.io/source: "true".
                                  maxLength: 1024
                                  minLength: 1
                                  type: string
                                clusterSecret:
                                  description: clusterSecret is the same for a Secret.
                                  maxLength: 1024
                                  minLength: 1
                                  type: string
                                configMap:
                                  description: configMap names a ConfigMap in the
                                    set's namespace.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                                key:
                                  description: key defaults to values.yaml.
                                  maxLength: 253
                                  type: string
                                optional:
                                  description: optional says that a missing object
                                    or key adds nothing. By default it holds the add-on.
                                  type: boolean
                                path:
                                  description: path, such as auth.token, is where
                                    the key's text goes as a string. Left out, the
                                    text is values as YAML.
                                  maxLength: 1024
                                  minLength: 1
                                  type: string
                                replaceable:
                                  description: |-
                                    replaceable says that the item is not read if a later one that is not optional has the same path.
                                    An optional one is also not read once all the other items of its object are replaced.
                                  type: boolean
                                secret:
                                  description: secret names a Secret in the set's
                                    namespace.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                              type: object
                              x-kubernetes-validations:
                              - message: set exactly one of configMap, secret, clusterConfigMap
                                  and clusterSecret
                                rule: '(has(self.configMap) ? 1 : 0) + (has(self.secret)
                                  ? 1 : 0) + (has(self.clusterConfigMap) ? 1 : 0)
                                  + (has(self.clusterSecret) ? 1 : 0) == 1'
                              - message: replaceable goes with path, and with clusterConfigMap
                                  or clusterSecret
                                rule: '!has(self.replaceable) || has(self.path) &&
                                  (has(self.clusterConfigMap) || has(self.clusterSecret))'
                            maxItems: 16
                            type: array
                            x-kubernetes-list-type: atomic
                          version:
                            description: version pins the add-on's version.
                            maxLength: 63
                            pattern: ^[A-Za-z0-9][-A-Za-z0-9._+]*$
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: set selector, clusterNames or both
                          rule: has(self.selector) || has(self.clusterNames)
                      maxItems: 256
                      type: array
                      x-kubernetes-list-type: atomic
                    patches:
                      description: patches change what the add-on renders, after its
                        steps' own patches.
                      items:
                        description: Patch changes rendered objects, as a patch in
                          a kustomization does.
                        properties:
                          optional:
                            description: optional says that matching nothing is no
                              error.
                            type: boolean
                          patch:
                            description: patch is a strategic merge patch or a list
                              of JSON 6902 operations, as YAML or JSON.
                            maxLength: 65536
                            minLength: 1
                            type: string
                          target:
                            description: target selects the objects. Left out, a strategic
                              merge patch changes the object that it names.
                            properties:
                              annotationSelector:
                                description: annotationSelector matches annotations
                                  in the same way.
                                maxLength: 1024
                                type: string
                              group:
                                description: group is the API group.
                                maxLength: 253
                                type: string
                              kind:
                                description: kind is the kind.
                                maxLength: 253
                                type: string
                              labelSelector:
                                description: labelSelector matches labels, as in app=web.
                                maxLength: 1024
                                type: string
                              name:
                                description: name is the name.
                                maxLength: 253
                                type: string
                              namespace:
                                description: namespace is the namespace.
                                maxLength: 253
                                type: string
                              version:
                                description: version is the API version.
                                maxLength: 63
                                type: string
                            type: object
                          template:
                            description: template says that patch is a template. It
                              sees no values from Secrets, and does nothing if it
                              prints nothing.
                            type: boolean
                        required:
                        - patch
                        type: object
                      maxItems: 64
                      type: array
                      x-kubernetes-list-type: atomic
                    paused:
                      description: paused stops delivery of the add-on, drift repair
                        included.
                      type: boolean
                    prune:
                      description: prune consents to an empty render, a dropped bootstrap
                        workload, a renamed release and a changed pod CIDR.
                      type: boolean
                    removalPolicy:
                      description: removalPolicy is Keep, the default, where a cluster
                        that stops matching keeps the objects, or Uninstall.
                      enum:
                      - Keep
                      - Uninstall
                      type: string
                    syncPolicy:
                      description: 'syncPolicy is Continuous, the default, or Once:
                        after the first install, no update and no repair.'
                      enum:
                      - Continuous
                      - Once
                      type: string
                    values:
                      description: values are merged over the Addon's.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    valuesFrom:
                      description: valuesFrom are merged in order, after the Addon's
                        and before the overrides'.
                      items:
                        description: ValuesSource is a key of a ConfigMap or Secret
                          that holds values as YAML, or the text of one value.
                        properties:
                          clusterConfigMap:
                            description: |-
                              clusterConfigMap is a template that names a ConfigMap in the Cluster's namespace.
                              That must have the label fitout.cluster.x-k8s.io/source: "true".
                            maxLength: 1024
                            minLength: 1
                            type: string
                          clusterSecret:
                            description: clusterSecret is the same for a Secret.
                            maxLength: 1024
                            minLength: 1
                            type: string
                          configMap:
                            description: configMap names a ConfigMap in the set's
                              namespace.
                            maxLength: 253
                            minLength: 1
                            type: string
                          key:
                            description: key defaults to values.yaml.
                            maxLength: 253
                            type: string
                          optional:
                            description: optional says that a missing object or key
                              adds nothing. By default it holds the add-on.
                            type: boolean
                          path:
                            description: path, such as auth.token, is where the key's
                              text goes as a string. Left out, the text is values
                              as YAML.
                            maxLength: 1024
                            minLength: 1
                            type: string
                          replaceable:
                            description: |-
                              replaceable says that the item is not read if a later one that is not optional has the same path.
                              An optional one is also not read once all the other items of its object are replaced.
                            type: boolean
                          secret:
                            description: secret names a Secret in the set's namespace.
                            maxLength: 253
                            minLength: 1
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: set exactly one of configMap, secret, clusterConfigMap
                            and clusterSecret
                          rule: '(has(self.configMap) ? 1 : 0) + (has(self.secret)
                            ? 1 : 0) + (has(self.clusterConfigMap) ? 1 : 0) + (has(self.clusterSecret)
                            ? 1 : 0) == 1'
                        - message: replaceable goes with path, and with clusterConfigMap
                            or clusterSecret
                          rule: '!has(self.replaceable) || has(self.path) && (has(self.clusterConfigMap)
                            || has(self.clusterSecret))'
                      maxItems: 16
                      type: array
                      x-kubernetes-list-type: atomic
                    valuesTemplate:
                      description: valuesTemplate is a template that prints YAML,
                        which is merged over values.
                      maxLength: 262144
                      type: string
                    version:
                      description: version pins the add-on's version. Left out, it
                        is chosen by the cluster's Kubernetes minor.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9][-A-Za-z0-9._+]*$
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              clusters:
                description: clusters selects the clusters.
                properties:
                  classes:
                    description: classes are ClusterClasses. One in the set's own
                      namespace reaches its clusters in every namespace.
                    items:
                      description: ClassReference names a ClusterClass.
                      properties:
                        name:
                          description: name is the class's name.
                          maxLength: 253
                          minLength: 1
                          type: string
                        namespace:
                          description: namespace defaults to the set's.
                          maxLength: 63
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 64
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                  namespaceSelector:
                    description: namespaceSelector narrows a class's reach into other
                      namespaces. A set that uses a Secret has no such reach without
                      it.
                    properties:
                      matchExpressions:
                        description: matchExpressions is a list of label selector
                          requirements. The requirements are ANDed.
                        items:
                          description: |-
                            A label selector requirement is a selector that contains values, a key, and an operator that
                            relates the key and values.
                          properties:
                            key:
                              description: key is the label key that the selector
                                applies to.
                              type: string
                            operator:
                              description: |-
                                operator represents a key's relationship to a set of values.
                                Valid operators are In, NotIn, Exists and DoesNotExist.
                              type: string
                            values:
                              description: |-
                                values is an array of string values. If the operator is In or NotIn,
                                the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                the values array must be empty. This array is replaced during a strategic
                                merge patch.
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: |-
                          matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                          map is equivalent to an element of matchExpressions, whose key field is "key", the
                          operator is "In", and the values array contains only "value". The requirements are ANDed.
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                  selector:
                    description: selector matches the Cluster's labels.
                    properties:
                      matchExpressions:
                        description: matchExpressions is a list of label selector
                          requirements. The requirements are ANDed.
                        items:
                          description: |-
                            A label selector requirement is a selector that contains values, a key, and an operator that
                            relates the key and values.
                          properties:
                            key:
                              description: key is the label key that the selector
                                applies to.
                              type: string
                            operator:
                              description: |-
                                operator represents a key's relationship to a set of values.
                                Valid operators are In, NotIn, Exists and DoesNotExist.
                              type: string
                            values:
                              description: |-
                                values is an array of string values. If the operator is In or NotIn,
                                the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                the values array must be empty. This array is replaced during a strategic
                                merge patch.
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: |-
                          matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                          map is equivalent to an element of matchExpressions, whose key field is "key", the
                          operator is "In", and the values array contains only "value". The requirements are ANDed.
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                type: object
                x-kubernetes-validations:
                - message: set classes, selector or both; an empty selector matches
                    every cluster in the namespace
                  rule: has(self.classes) || has(self.selector)
                - message: 'namespaceSelector needs classes: only a class reaches
                    into other namespaces'
                  rule: '!has(self.namespaceSelector) || has(self.classes)'
              imageRegistry:
                description: imageRegistry is where the add-ons' images come from,
                  such as registry.example.com/mirror.
                maxLength: 253
                pattern: ^[A-Za-z0-9]([-A-Za-z0-9.]*[A-Za-z0-9])?(:[0-9]+)?(/[a-z0-9][-a-z0-9._]*)*/?$
                type: string
              kubernetesUpgrades:
                description: |-
                  kubernetesUpgrades says what happens when a cluster's version is raised to a minor that one of these add-ons cannot follow to.
                  Warn, the default, gives a warning, and Deny refuses the edit.
                enum:
                - Warn
                - Deny
                type: string
              onClusterDeletion:
                description: onClusterDeletion says what to clear away before a deleted
                  cluster's machines go. Left out, nothing is done.
                properties:
                  loadBalancers:
                    description: loadBalancers is Delete to delete every Service of
                      type LoadBalancer while the cloud controller still runs, or
                      Keep to do nothing.
                    enum:
                    - Delete
                    - Keep
                    type: string
                  timeout:
                    description: timeout is how long the cluster's Machines wait for
                      those Services to go. The default is 10m.
                    maxLength: 24
                    pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                    type: string
                required:
                - loadBalancers
                type: object
              paused:
                description: paused stops all delivery for this set, drift repair
                  included.
                type: boolean
              rollout:
                description: rollout paces changes. Left out, one cluster goes first,
                  then 25% at a time, and the first failure halts.
                properties:
                  maxInFlight:
                    anyOf:
                    - type: integer
                    - type: string
                    description: 'maxInFlight is how many clusters may be changing
                      at once: a number, or a share of the add-on''s clusters. The
                      default is 25%.'
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: maxInFlight is a number from 1, or 1% to 100%
                      rule: 'type(self) == int ? self >= 1 : self.matches(''^([1-9][0-9]?|100)%$'')'
                  onFailure:
                    description: onFailure is Halt, the default, or Rollback, which
                      also returns the changed clusters to what they ran.
                    enum:
                    - Halt
                    - Rollback
                    type: string
                  soak:
                    description: |-
                      soak is how long a cluster must stay ready before its change counts as good.
                      The default is 30s for an add-on with healthChecks, else none.
                    maxLength: 24
                    pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                    type: string
                  timeout:
                    description: timeout is how long a cluster may take to become
                      ready. The default is 15m.
                    maxLength: 24
                    pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                    type: string
                  waves:
                    description: waves go in order. A cluster belongs to the first
                      that matches it; the rest are the last wave.
                    items:
                      description: Wave is a group of clusters that change before
                        the next group.
                      properties:
                        approval:
                          description: 'approval is Automatic, the default, or Manual:
                            each revision then waits until it is approved for this
                            wave.'
                          enum:
                          - Automatic
                          - Manual
                          type: string
                        maxInFlight:
                          anyOf:
                          - type: integer
                          - type: string
                          description: maxInFlight replaces the set's for this wave.
                            A share is of the wave's clusters.
                          pattern: ^([1-9][0-9]?|100)%$
                          x-kubernetes-int-or-string: true
                          x-kubernetes-validations:
                          - message: maxInFlight is a number from 1, or 1% to 100%
                            rule: type(self) != int || self >= 1
                        name:
                          description: name shows in status and diff.
                          maxLength: 63
                          minLength: 1
                          type: string
                        selector:
                          description: selector matches the Cluster's labels.
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        soak:
                          description: soak replaces the set's for this wave.
                          maxLength: 24
                          pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                          type: string
                        timeout:
                          description: timeout replaces the set's for this wave.
                          maxLength: 24
                          pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                          type: string
                        windows:
                          description: windows replace the set's for this wave. An
                            empty list is any time.
                          items:
                            description: Window is a recurring time in which changes
                              may start.
                            properties:
                              duration:
                                description: duration is how long it stays open.
                                maxLength: 24
                                pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                                type: string
                              schedule:
                                description: schedule is when it opens, in cron's
                                  five fields, such as "0 22 * * 1-4".
                                maxLength: 256
                                minLength: 1
                                type: string
                              timeZone:
                                description: timeZone is an IANA name, such as Europe/Berlin.
                                  The default is UTC.
                                maxLength: 64
                                type: string
                            required:
                            - duration
                            - schedule
                            type: object
                          maxItems: 16
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - name
                      - selector
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  windows:
                    description: windows are when changes may start. Left out, they
                      may at any time.
                    items:
                      description: Window is a recurring time in which changes may
                        start.
                      properties:
                        duration:
                          description: duration is how long it stays open.
                          maxLength: 24
                          pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                          type: string
                        schedule:
                          description: schedule is when it opens, in cron's five fields,
                            such as "0 22 * * 1-4".
                          maxLength: 256
                          minLength: 1
                          type: string
                        timeZone:
                          description: timeZone is an IANA name, such as Europe/Berlin.
                            The default is UTC.
                          maxLength: 64
                          type: string
                      required:
                      - duration
                      - schedule
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              serviceAccount:
                description: |-
                  serviceAccount is whom Fleet's agent installs the add-ons as: a ServiceAccount in the agent's namespace on each cluster.
                  It does not limit what fitout itself does through the Cluster's kubeconfig.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
            required:
            - clusters
            type: object
          status:
            description: status sums up the selected clusters.
            properties:
              addons:
                description: addons has an item for each entry, and for each built-in
                  that an entry can stand for.
                items:
                  description: EntryStatus is the state of one add-on across a set's
                    clusters.
                  properties:
                    alias:
                      description: alias is cloud-controller or cloud-storage, if
                        the set gives the add-on under that name.
                      type: string
                    changedAt:
                      description: changedAt is when revision last changed.
                      format: date-time
                      type: string
                    clusters:
                      description: clusters is how many clusters have the add-on.
                      format: int32
                      type: integer
                    error:
                      description: error says why the entry cannot be resolved. Clusters
                        keep what they run.
                      type: string
                    failure:
                      description: failure is what halted the rollout. It outlasts
                        the cluster that failed.
                      properties:
                        at:
                          description: at is the time of the latest failure.
                          format: date-time
                          type: string
                        cause:
                          description: cause says what went wrong there.
                          type: string
                        cluster:
                          description: cluster is the cluster that failed, as NAMESPACE/NAME.
                          type: string
                        revision:
                          description: revision is the set's revision at the time.
                          type: string
                      required:
                      - at
                      - cluster
                      - revision
                      type: object
                    lastGoodRevision:
                      description: |-
                        lastGoodRevision is what new clusters get. It differs from revision during a rollout or a halt.
                        It is empty until a cluster has been ready, and new clusters then get revision.
                      type: string
                    message:
                      description: message says what the rollout waits for, or which
                        cluster failed and why.
                      type: string
                    name:
                      description: name is the add-on's name.
                      type: string
                    offeredBuiltin:
                      description: offeredBuiltin identifies a changed built-in that
                        this fitout carries and the set has not yet accepted.
                      type: string
                    phase:
                      description: phase is where the rollout stands.
                      type: string
                    queued:
                      description: queued is how many wait for the rollout to admit
                        a change.
                      format: int32
                      type: integer
                    ready:
                      description: ready is how many of them are ready with nothing
                        queued.
                      format: int32
                      type: integer
                    revision:
                      description: revision is what the entry resolves to now.
                      type: string
                    undo:
                      description: undo is the answer to the last request in the set's
                        undo annotation.
                      properties:
                        answeredAt:
                          description: answeredAt is when the manager dealt with it.
                            No request up to then is acted on again.
                          format: date-time
                          type: string
                        ignored:
                          description: ignored says why it took nothing back.
                          type: string
                      required:
                      - answeredAt
                      type: object
                    waiting:
                      description: waiting is set in the phase Waiting.
                      properties:
                        clusters:
                          description: clusters is how many of the wave's clusters
                            wait.
                          format: int32
                          type: integer
                        opensAt:
                          description: opensAt is when the next window opens, once
                            nothing else is waited for.
                          format: date-time
                          type: string
                        reason:
                          description: reason is WaitingForApproval, WaitingForWindow
                            or InvalidWindow.
                          type: string
                        revision:
                          description: 'revision is what an approval must name: the
                            set''s revision, or the word uninstall.'
                          type: string
                        wave:
                          description: wave is the wave that waits.
                          type: string
                      required:
                      - reason
                      - wave
                      type: object
                    warnings:
                      description: warnings are about the entry's Bundles. They block
                        nothing.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              clusters:
                description: clusters is how many clusters the set selects.
                format: int32
                type: integer
              conditions:
                description: conditions are Ready, Reconciling, Stalled and Paused.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                description: observedGeneration is the generation that addons was
                  resolved from.
                format: int64
                type: integer
              readyClusters:
                description: readyClusters is how many of them run all that the set
                  wants.
                format: int32
                type: integer
              usesSecrets:
                description: usesSecrets says that the set reaches other namespaces
                  only through its namespaceSelector.
                type: boolean
            type: object
        required:
        - metadata
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
