---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    clusterctl.cluster.x-k8s.io: ""
    clusterctl.cluster.x-k8s.io/move: ""
  name: addons.fitout.cluster.x-k8s.io
spec:
  group: fitout.cluster.x-k8s.io
  names:
    categories:
    - fitout
    - cluster-api
    kind: Addon
    listKind: AddonList
    plural: addons
    singular: addon
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.role
      name: Role
      type: string
    - jsonPath: .spec.bootstrap
      name: Bootstrap
      type: boolean
    - jsonPath: .spec.versions[0].version
      name: Preferred
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Addon says what an add-on is. The built-in add-ons have this
          same form.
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
            description: spec defines the add-on.
            properties:
              bootstrap:
                description: |-
                  bootstrap says that the cluster cannot run ordinary pods without the add-on.
                  It is created directly while no Fleet agent has checked in.
                type: boolean
              dependsOn:
                description: dependsOn lists add-ons, by name or role, that must be
                  ready first. One that the cluster is not given is ignored.
                items:
                  maxLength: 63
                  type: string
                maxItems: 32
                type: array
                x-kubernetes-list-type: set
              description:
                description: description says in one line what the add-on is.
                maxLength: 256
                type: string
              excludes:
                description: |-
                  excludes are objects that show other software in the add-on's place, such as another CNI.
                  One that is present blocks the first install, even if the entry says adopt.
                items:
                  description: ObjectReference names an object on the workload cluster.
                    In healthChecks it can also select objects, and say when they
                    are healthy.
                  properties:
                    apiVersion:
                      description: apiVersion is the object's group and version.
                      maxLength: 317
                      minLength: 1
                      type: string
                    failedWhen:
                      description: failedWhen is a CEL expression that fails a health
                        check at once, without waiting for the timeout.
                      maxLength: 2048
                      type: string
                    gracePeriod:
                      description: gracePeriod is how long a new match of the selector
                        may be unready, as long as another is ready.
                      maxLength: 24
                      pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                      type: string
                    kind:
                      description: kind is the object's kind.
                      maxLength: 63
                      minLength: 1
                      type: string
                    name:
                      description: name is the object's name. Only a health check
                        with a selector has none.
                      maxLength: 253
                      type: string
                    namespace:
                      description: namespace is left out for a cluster-scoped object.
                      maxLength: 63
                      type: string
                    readyWhen:
                      description: readyWhen is a CEL expression on the object, which
                        is self. It replaces the usual rules of a health check.
                      maxLength: 2048
                      type: string
                    selector:
                      description: selector has a health check look at every match,
                        of which there must be one. With no namespace it looks in
                        all.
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
                  required:
                  - apiVersion
                  - kind
                  type: object
                  x-kubernetes-validations:
                  - message: give a name; selector, readyWhen, failedWhen and gracePeriod
                      are for healthChecks only
                    rule: has(self.name) && self.name != '' && !has(self.selector)
                      && !has(self.readyWhen) && !has(self.failedWhen) && !has(self.gracePeriod)
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              healthChecks:
                description: healthChecks are objects, in the release or outside it,
                  that must be healthy too.
                items:
                  description: ObjectReference names an object on the workload cluster.
                    In healthChecks it can also select objects, and say when they
                    are healthy.
                  properties:
                    apiVersion:
                      description: apiVersion is the object's group and version.
                      maxLength: 317
                      minLength: 1
                      type: string
                    failedWhen:
                      description: failedWhen is a CEL expression that fails a health
                        check at once, without waiting for the timeout.
                      maxLength: 2048
                      type: string
                    gracePeriod:
                      description: gracePeriod is how long a new match of the selector
                        may be unready, as long as another is ready.
                      maxLength: 24
                      pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                      type: string
                    kind:
                      description: kind is the object's kind.
                      maxLength: 63
                      minLength: 1
                      type: string
                    name:
                      description: name is the object's name. Only a health check
                        with a selector has none.
                      maxLength: 253
                      type: string
                    namespace:
                      description: namespace is left out for a cluster-scoped object.
                      maxLength: 63
                      type: string
                    readyWhen:
                      description: readyWhen is a CEL expression on the object, which
                        is self. It replaces the usual rules of a health check.
                      maxLength: 2048
                      type: string
                    selector:
                      description: selector has a health check look at every match,
                        of which there must be one. With no namespace it looks in
                        all.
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
                  required:
                  - apiVersion
                  - kind
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of name and selector
                    rule: (has(self.name) && self.name != '') != has(self.selector)
                  - message: gracePeriod goes with selector
                    rule: has(self.selector) || !has(self.gracePeriod)
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              ignoreDrift:
                description: ignoreDrift lists fields that something on the cluster
                  rewrites, and that must not count as drift.
                items:
                  description: IgnoredFields names fields of one object that are left
                    out of drift detection.
                  properties:
                    apiVersion:
                      description: apiVersion is the object's group and version.
                      maxLength: 317
                      minLength: 1
                      type: string
                    failedWhen:
                      description: failedWhen is a CEL expression that fails a health
                        check at once, without waiting for the timeout.
                      maxLength: 2048
                      type: string
                    gracePeriod:
                      description: gracePeriod is how long a new match of the selector
                        may be unready, as long as another is ready.
                      maxLength: 24
                      pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                      type: string
                    kind:
                      description: kind is the object's kind.
                      maxLength: 63
                      minLength: 1
                      type: string
                    name:
                      description: name is the object's name. Only a health check
                        with a selector has none.
                      maxLength: 253
                      type: string
                    namespace:
                      description: namespace is left out for a cluster-scoped object.
                      maxLength: 63
                      type: string
                    paths:
                      description: paths are JSON pointers, such as /spec/replicas.
                      items:
                        maxLength: 512
                        pattern: ^/
                        type: string
                      maxItems: 32
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: set
                    readyWhen:
                      description: readyWhen is a CEL expression on the object, which
                        is self. It replaces the usual rules of a health check.
                      maxLength: 2048
                      type: string
                    selector:
                      description: selector has a health check look at every match,
                        of which there must be one. With no namespace it looks in
                        all.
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
                  required:
                  - apiVersion
                  - kind
                  - paths
                  type: object
                  x-kubernetes-validations:
                  - message: give a name; selector, readyWhen, failedWhen and gracePeriod
                      are for healthChecks only
                    rule: has(self.name) && self.name != '' && !has(self.selector)
                      && !has(self.readyWhen) && !has(self.failedWhen) && !has(self.gracePeriod)
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              images:
                description: images lists the add-on's container images, for imageRegistry
                  and for "fitout images".
                items:
                  description: Image is a container image of an add-on.
                  properties:
                    repository:
                      description: |-
                        repository is the image's name with its registry and without a tag, such as quay.io/calico/node.
                        In manifests and kustomize steps, imageRegistry replaces its registry.
                      maxLength: 256
                      pattern: ^[^/@\s]+/[^:@\s]+$
                      type: string
                    tag:
                      description: |-
                        tag is set for an image that no manifest shows, because an operator starts it.
                        The text {{ .Version }} stands for the add-on's version.
                      maxLength: 128
                      type: string
                    versions:
                      description: versions is the range of the add-on's versions
                        that use the image. Left out, all do.
                      maxLength: 128
                      type: string
                  required:
                  - repository
                  type: object
                maxItems: 128
                type: array
                x-kubernetes-list-type: atomic
              keepOnAdoption:
                description: keepOnAdoption lists fields of the add-on's objects that
                  an adoption may not change until the entry says prune.
                items:
                  description: IgnoredFields names fields of one object that are left
                    out of drift detection.
                  properties:
                    apiVersion:
                      description: apiVersion is the object's group and version.
                      maxLength: 317
                      minLength: 1
                      type: string
                    failedWhen:
                      description: failedWhen is a CEL expression that fails a health
                        check at once, without waiting for the timeout.
                      maxLength: 2048
                      type: string
                    gracePeriod:
                      description: gracePeriod is how long a new match of the selector
                        may be unready, as long as another is ready.
                      maxLength: 24
                      pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                      type: string
                    kind:
                      description: kind is the object's kind.
                      maxLength: 63
                      minLength: 1
                      type: string
                    name:
                      description: name is the object's name. Only a health check
                        with a selector has none.
                      maxLength: 253
                      type: string
                    namespace:
                      description: namespace is left out for a cluster-scoped object.
                      maxLength: 63
                      type: string
                    paths:
                      description: paths are JSON pointers, such as /spec/replicas.
                      items:
                        maxLength: 512
                        pattern: ^/
                        type: string
                      maxItems: 32
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: set
                    readyWhen:
                      description: readyWhen is a CEL expression on the object, which
                        is self. It replaces the usual rules of a health check.
                      maxLength: 2048
                      type: string
                    selector:
                      description: selector has a health check look at every match,
                        of which there must be one. With no namespace it looks in
                        all.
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
                  required:
                  - apiVersion
                  - kind
                  - paths
                  type: object
                  x-kubernetes-validations:
                  - message: give a name; selector, readyWhen, failedWhen and gracePeriod
                      are for healthChecks only
                    rule: has(self.name) && self.name != '' && !has(self.selector)
                      && !has(self.readyWhen) && !has(self.failedWhen) && !has(self.gracePeriod)
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              maxMinorStep:
                description: maxMinorStep is how far the minor of the add-on's own
                  version may rise at a time. Left out, there is no limit.
                format: int32
                minimum: 1
                type: integer
              namespace:
                description: namespace is the default namespace on the workload cluster.
                  Left out, it is "default".
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              namespaceAnnotations:
                additionalProperties:
                  type: string
                description: namespaceAnnotations are set in the same way.
                maxProperties: 64
                type: object
              namespaceLabels:
                additionalProperties:
                  type: string
                description: namespaceLabels are set on each namespace that the add-on's
                  releases are installed in.
                maxProperties: 64
                type: object
              rivals:
                description: |-
                  rivals are objects that show another installation of the same software.
                  One that is present blocks the first install until the entry says adopt.
                items:
                  description: ObjectReference names an object on the workload cluster.
                    In healthChecks it can also select objects, and say when they
                    are healthy.
                  properties:
                    apiVersion:
                      description: apiVersion is the object's group and version.
                      maxLength: 317
                      minLength: 1
                      type: string
                    failedWhen:
                      description: failedWhen is a CEL expression that fails a health
                        check at once, without waiting for the timeout.
                      maxLength: 2048
                      type: string
                    gracePeriod:
                      description: gracePeriod is how long a new match of the selector
                        may be unready, as long as another is ready.
                      maxLength: 24
                      pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                      type: string
                    kind:
                      description: kind is the object's kind.
                      maxLength: 63
                      minLength: 1
                      type: string
                    name:
                      description: name is the object's name. Only a health check
                        with a selector has none.
                      maxLength: 253
                      type: string
                    namespace:
                      description: namespace is left out for a cluster-scoped object.
                      maxLength: 63
                      type: string
                    readyWhen:
                      description: readyWhen is a CEL expression on the object, which
                        is self. It replaces the usual rules of a health check.
                      maxLength: 2048
                      type: string
                    selector:
                      description: selector has a health check look at every match,
                        of which there must be one. With no namespace it looks in
                        all.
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
                  required:
                  - apiVersion
                  - kind
                  type: object
                  x-kubernetes-validations:
                  - message: give a name; selector, readyWhen, failedWhen and gracePeriod
                      are for healthChecks only
                    rule: has(self.name) && self.name != '' && !has(self.selector)
                      && !has(self.readyWhen) && !has(self.failedWhen) && !has(self.gracePeriod)
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              role:
                description: role is the job that the add-on does, such as cni or
                  ccm. A cluster gets at most one add-on of a role.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              skip:
                description: skip is a template. Any text that it prints skips the
                  add-on on that cluster, and is the reason.
                maxLength: 16384
                type: string
              steps:
                description: steps are installed in order, each when the one before
                  is ready.
                items:
                  description: Step is one part of an add-on. It becomes one Helm
                    release on the workload cluster.
                  properties:
                    bundle:
                      description: bundle names a Fleet Bundle in the set's namespace,
                        such as one that a GitRepo makes of a folder.
                      maxLength: 253
                      minLength: 1
                      type: string
                    helm:
                      description: helm is a chart.
                      properties:
                        apiVersions:
                          description: apiVersions are more APIs for .Capabilities,
                            each as GROUP/VERSION or GROUP/VERSION/KIND.
                          items:
                            maxLength: 384
                            type: string
                          maxItems: 128
                          type: array
                          x-kubernetes-list-type: set
                        chart:
                          description: chart is the chart's name in repo or, without
                            repo, the URL of its .tgz.
                          maxLength: 2048
                          minLength: 1
                          type: string
                        maxHistory:
                          description: maxHistory is how many versions of the release
                            Helm keeps on the cluster.
                          format: int32
                          minimum: 1
                          type: integer
                        repo:
                          description: repo is a Helm repository's URL, or an oci://
                            reference without a tag.
                          maxLength: 2048
                          pattern: ^(https?|oci)://[^/@]+(/.*)?$
                          type: string
                        secret:
                          description: secret names a Secret with username and password,
                            ca.crt, or all three. The chart is then always embedded.
                          maxLength: 253
                          minLength: 1
                          type: string
                        sha256:
                          description: sha256 is the hex digest that the chart's archive
                            must have. The chart is then always embedded.
                          maxLength: 64
                          pattern: ^[a-fA-F0-9]{64}$
                          type: string
                        skipSchemaValidation:
                          description: skipSchemaValidation leaves the values unchecked
                            by the chart's values.schema.json.
                          type: boolean
                        timeout:
                          description: timeout is how long each of the chart's hooks
                            may take. The default is 5m.
                          maxLength: 24
                          pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h))+$
                          type: string
                        valuesKey:
                          description: valuesKey gives the chart only the values under
                            this key.
                          maxLength: 253
                          minLength: 1
                          type: string
                        verify:
                          description: verify refuses a chart that none of the given
                            keys has signed. The chart is then always embedded.
                          properties:
                            secret:
                              description: 'secret names a Secret in the set''s namespace
                                with public keys: PGP for Helm''s provenance, or Cosign''s
                                for OCI.'
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - secret
                          type: object
                        version:
                          description: version is the chart's exact version. Left
                            out, it is the add-on's version.
                          maxLength: 63
                          pattern: ^v?[0-9]+\.[0-9]+\.[0-9]+([-+][-A-Za-z0-9.+]+)?$
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: give repo and chart, an oci:// repo, or the URL of
                          a .tgz as chart
                        rule: 'has(self.repo) ? (self.repo.startsWith(''oci://'')
                          || has(self.chart)) : (has(self.chart) && self.chart.matches(''^(https?|oci)://''))'
                    kustomize:
                      description: kustomize is a kustomization.
                      properties:
                        files:
                          additionalProperties:
                            type: string
                          description: files maps paths to their text. One of them
                            is kustomization.yaml.
                          maxProperties: 256
                          type: object
                          x-kubernetes-validations:
                          - message: files must hold kustomization.yaml
                            rule: '''kustomization.yaml'' in self || ''kustomization.yml''
                              in self || ''Kustomization'' in self'
                      required:
                      - files
                      type: object
                    manifests:
                      description: manifests are sources of plain YAML or JSON.
                      items:
                        description: ManifestSource is one source of plain manifests.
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
                              namespace. All its keys are read, in sorted order.
                            maxLength: 253
                            minLength: 1
                            type: string
                          credentials:
                            description: credentials names a Secret with username
                              and password, ca.crt, or all three, for the download.
                            maxLength: 253
                            minLength: 1
                            type: string
                          inline:
                            description: inline is the text itself.
                            maxLength: 1048576
                            minLength: 1
                            type: string
                          secret:
                            description: secret names a Secret in the set's namespace.
                              All its keys are read, in sorted order.
                            maxLength: 253
                            minLength: 1
                            type: string
                          sha256:
                            description: sha256 is the hex digest that the download
                              must have.
                            maxLength: 64
                            pattern: ^[a-fA-F0-9]{64}$
                            type: string
                          template:
                            description: template says that the text is a Go template.
                              By default it is used as it is.
                            type: boolean
                          url:
                            description: url is where to download the text. The text
                              {{ .Version }} stands for the add-on's version.
                            maxLength: 2048
                            pattern: ^https?://[^/@]+(/.*)?$
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: set exactly one of configMap, secret, inline, url,
                            clusterConfigMap and clusterSecret
                          rule: '(has(self.configMap) ? 1 : 0) + (has(self.secret)
                            ? 1 : 0) + (has(self.inline) ? 1 : 0) + (has(self.url)
                            ? 1 : 0) + (has(self.clusterConfigMap) ? 1 : 0) + (has(self.clusterSecret)
                            ? 1 : 0) == 1'
                        - message: sha256 goes with url
                          rule: '!has(self.sha256) || has(self.url)'
                        - message: credentials goes with url
                          rule: '!has(self.credentials) || has(self.url)'
                      maxItems: 128
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    name:
                      description: name is part of the names of the step's Fleet object
                        and release.
                      maxLength: 63
                      minLength: 1
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    namespace:
                      description: namespace replaces the add-on's namespace for this
                        step.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    patches:
                      description: patches change what the step renders, before the
                        entry's and the overrides' do.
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
                    releaseName:
                      description: releaseName is the Helm release's name. Left out,
                        it is <addon>-<step>.
                      maxLength: 53
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    versions:
                      description: versions is the range of the add-on's versions
                        that have this step. Left out, all do.
                      maxLength: 128
                      type: string
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of manifests, helm, kustomize and bundle
                    rule: '(has(self.manifests) ? 1 : 0) + (has(self.helm) ? 1 : 0)
                      + (has(self.kustomize) ? 1 : 0) + (has(self.bundle) ? 1 : 0)
                      == 1'
                maxItems: 32
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              upgradeOrder:
                description: |-
                  upgradeOrder says when the add-on takes a version for a new Kubernetes minor. After, the default, waits until the control plane runs it.
                  Before moves to a version that fits both minors as soon as the new one is asked for. It has no effect with the role ccm.
                enum:
                - Before
                - After
                type: string
              values:
                description: values are the add-on's default values.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              valuesFrom:
                description: valuesFrom are merged in order over all other values,
                  before the entry's valuesFrom.
                items:
                  description: ValuesSource is a key of a ConfigMap or Secret that
                    holds values as YAML, or the text of one value.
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
                      description: configMap names a ConfigMap in the set's namespace.
                      maxLength: 253
                      minLength: 1
                      type: string
                    key:
                      description: key defaults to values.yaml.
                      maxLength: 253
                      type: string
                    optional:
                      description: optional says that a missing object or key adds
                        nothing. By default it holds the add-on.
                      type: boolean
                    path:
                      description: path, such as auth.token, is where the key's text
                        goes as a string. Left out, the text is values as YAML.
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
                    rule: '(has(self.configMap) ? 1 : 0) + (has(self.secret) ? 1 :
                      0) + (has(self.clusterConfigMap) ? 1 : 0) + (has(self.clusterSecret)
                      ? 1 : 0) == 1'
                  - message: replaceable goes with path, and with clusterConfigMap
                      or clusterSecret
                    rule: '!has(self.replaceable) || has(self.path) && (has(self.clusterConfigMap)
                      || has(self.clusterSecret))'
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              valuesTemplate:
                description: valuesTemplate is a template that prints YAML, which
                  is merged over values.
                maxLength: 262144
                type: string
              versions:
                description: versions lists the add-on's versions, the preferred one
                  first.
                items:
                  description: Version is one row of an add-on's version table.
                  properties:
                    kubernetes:
                      description: kubernetes is the range of Kubernetes minors that
                        the version fits, such as ">=1.34 <1.37". Left out, it fits
                        all.
                      maxLength: 128
                      type: string
                    version:
                      description: version is exact, such as v3.31.7.
                      maxLength: 63
                      minLength: 1
                      pattern: ^[A-Za-z0-9][-A-Za-z0-9._+]*$
                      type: string
                  required:
                  - version
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - version
                x-kubernetes-list-type: map
              warn:
                description: warn is a template. Each line that it prints is a warning
                  in plan and in the cluster's status.
                maxLength: 16384
                type: string
            required:
            - steps
            type: object
        required:
        - metadata
        - spec
        type: object
        x-kubernetes-validations:
        - message: an Addon's name has at most 63 characters and no dot
          rule: self.metadata.name.size() <= 63 && !self.metadata.name.contains('.')
    served: true
    storage: true
    subresources: {}
