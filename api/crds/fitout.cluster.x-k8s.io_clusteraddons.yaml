---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    clusterctl.cluster.x-k8s.io: ""
  name: clusteraddons.fitout.cluster.x-k8s.io
spec:
  group: fitout.cluster.x-k8s.io
  names:
    categories:
    - fitout
    - cluster-api
    kind: ClusterAddons
    listKind: ClusterAddonsList
    plural: clusteraddons
    singular: clusteraddons
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.summary
      name: Add-ons
      type: string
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
        description: |-
          ClusterAddons records what one cluster should run and how that is going.
          It has the Cluster's name and namespace, is owned by it, and is written by fitout alone.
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
            description: spec holds all that must survive a move or a restore.
            properties:
              addons:
                description: addons are sorted by name.
                items:
                  description: Assignment is one add-on that a cluster should run.
                  properties:
                    admittedAt:
                      description: admittedAt is when a rollout last admitted a change
                        here.
                      format: date-time
                      type: string
                    adopt:
                      description: adopt takes over objects that are already on the
                        cluster.
                      type: boolean
                    found:
                      description: |-
                        found are the other objects that were there before the add-on, and are never deleted with it.
                        Those that a first install adopts leave this list once it is ready.
                        A Helm release that was there is listed as the Secret sh.helm.release.v1.NAME.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: set
                    foundNamespaces:
                      description: foundNamespaces were there before the add-on, and
                        are never deleted with it.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: set
                    hash:
                      description: hash identifies a target whose inputs were lost
                        with the ClusterAddons. Such a target runs on, but cannot
                        be rendered.
                      type: string
                    inputs:
                      description: |-
                        inputs are the parts of the cluster that the revision's templates read, as JSON.
                        It is text so that nulls and numbers are stored as they are.
                      type: string
                    installed:
                      description: installed says that the add-on has been ready at
                        least once.
                      type: boolean
                    kubernetes:
                      description: kubernetes is the minor that charts are rendered
                        for.
                      type: string
                    leaving:
                      description: |-
                        leaving are the objects that the add-on has dropped and that may still be on the cluster.
                        After an uninstall they are its Namespaces that are still in use.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: set
                    listed:
                      description: listed identifies the target that releases was
                        rendered from.
                      type: string
                    name:
                      description: name is the add-on's name.
                      type: string
                    overrides:
                      description: overrides are the values of the overrides that
                        match the cluster, each as JSON.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    patches:
                      description: patches are those of the overrides that match the
                        cluster.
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
                      type: array
                      x-kubernetes-list-type: atomic
                    paused:
                      description: paused stops delivery of the add-on, drift repair
                        included.
                      type: boolean
                    pinned:
                      description: pinned says that the entry or an override chose
                        the version.
                      type: boolean
                    podCIDRs:
                      description: podCIDRs are recorded for a CNI, because changing
                        them needs consent.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    previous:
                      description: 'previous is the last target that was ready before
                        this one: where a rollback goes.'
                      properties:
                        hash:
                          description: hash identifies a target whose inputs were
                            lost with the ClusterAddons. Such a target runs on, but
                            cannot be rendered.
                          type: string
                        inputs:
                          description: |-
                            inputs are the parts of the cluster that the revision's templates read, as JSON.
                            It is text so that nulls and numbers are stored as they are.
                          type: string
                        kubernetes:
                          description: kubernetes is the minor that charts are rendered
                            for.
                          type: string
                        overrides:
                          description: overrides are the values of the overrides that
                            match the cluster, each as JSON.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        patches:
                          description: patches are those of the overrides that match
                            the cluster.
                          items:
                            description: Patch changes rendered objects, as a patch
                              in a kustomization does.
                            properties:
                              optional:
                                description: optional says that matching nothing is
                                  no error.
                                type: boolean
                              patch:
                                description: patch is a strategic merge patch or a
                                  list of JSON 6902 operations, as YAML or JSON.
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
                          type: array
                          x-kubernetes-list-type: atomic
                        pinned:
                          description: pinned says that the entry or an override chose
                            the version.
                          type: boolean
                        podCIDRs:
                          description: podCIDRs are recorded for a CNI, because changing
                            them needs consent.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        revision:
                          description: revision names the stored entry, Addon and
                            sources.
                          type: string
                        revisionNamespace:
                          description: revisionNamespace is where the revision is
                            stored.
                          type: string
                        sources:
                          description: |-
                            sources names the stored copy of what the add-on reads of the cluster's own ConfigMaps and Secrets.
                            It is kept like a revision, in the Cluster's namespace.
                          type: string
                        systemNamespace:
                          description: systemNamespace takes a built-in's releases
                            on a cluster that forbids kube-system.
                          type: string
                        toward:
                          description: toward is the pinned version, while maxMinorStep
                            makes this one a step on the way to it.
                          maxLength: 63
                          type: string
                        valuesFrom:
                          description: valuesFrom are the items of the overrides that
                            match the cluster, each as JSON with a digest of what
                            it reads.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        version:
                          description: version is the add-on's version on this cluster.
                          type: string
                      required:
                      - revision
                      - revisionNamespace
                      type: object
                    prune:
                      description: prune consents to an empty render, a dropped bootstrap
                        workload, a renamed release and a changed pod CIDR.
                      type: boolean
                    recovered:
                      description: recovered says that this was rebuilt after the
                        ClusterAddons was lost, so releases may lack objects.
                      type: boolean
                    releases:
                      description: releases are what fitout has put, or is about to
                        put, on the cluster.
                      items:
                        description: Release is one Helm release on the workload cluster,
                          delivered by one Fleet object.
                        properties:
                          crds:
                            description: crds identifies the chart's crds folders
                              as they were last brought to the cluster.
                            type: string
                          dropped:
                            description: dropped says that the add-on no longer has
                              this release, and that its objects are being pruned.
                            type: boolean
                          name:
                            description: name is the release's name.
                            type: string
                          namespace:
                            description: namespace is the release's namespace.
                            type: string
                          objects:
                            description: objects are its objects, each as "APIVERSION
                              KIND [NAMESPACE/]NAME".
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          step:
                            description: step is the step's name, with -crds added
                              for the CRDs split from it.
                            type: string
                        required:
                        - name
                        - namespace
                        - step
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    removal:
                      description: removal is set when no set gives the add-on any
                        more.
                      enum:
                      - Kept
                      - Uninstalling
                      type: string
                    removalPolicy:
                      description: removalPolicy is Keep, the default, where a cluster
                        that stops matching keeps the objects, or Uninstall.
                      enum:
                      - Keep
                      - Uninstall
                      type: string
                    revision:
                      description: revision names the stored entry, Addon and sources.
                      type: string
                    revisionNamespace:
                      description: revisionNamespace is where the revision is stored.
                      type: string
                    role:
                      description: role is the add-on's role.
                      type: string
                    set:
                      description: set is the AddonSet that gives it, as NAMESPACE/NAME.
                      type: string
                    sources:
                      description: |-
                        sources names the stored copy of what the add-on reads of the cluster's own ConfigMaps and Secrets.
                        It is kept like a revision, in the Cluster's namespace.
                      type: string
                    spared:
                      description: spared are the objects that a step has dropped
                        and that must stay. They are protected before each write until
                        the change is done.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: set
                    stepsFrom:
                      description: 'stepsFrom is the version from which the Addon''s
                        maxMinorStep counts: the last that was ready, else the first
                        that was delivered.'
                      maxLength: 63
                      type: string
                    syncPolicy:
                      description: 'syncPolicy is Continuous, the default, or Once:
                        after the first install, no update and no repair.'
                      enum:
                      - Continuous
                      - Once
                      type: string
                    systemNamespace:
                      description: systemNamespace takes a built-in's releases on
                        a cluster that forbids kube-system.
                      type: string
                    toward:
                      description: toward is the pinned version, while maxMinorStep
                        makes this one a step on the way to it.
                      maxLength: 63
                      type: string
                    trial:
                      description: trial is set from the moment a rollout admits a
                        change until that rollout is over.
                      properties:
                        cause:
                          description: cause says why it failed.
                          type: string
                        change:
                          description: change identifies the target on trial.
                          type: string
                        failedAt:
                          description: failedAt is when it failed.
                          format: date-time
                          type: string
                        fix:
                          description: fix says that the change is meant to mend the
                            add-on, so a bootstrap add-on may go around a silent agent.
                          type: boolean
                        result:
                          description: result is empty while the trial runs.
                          enum:
                          - Passed
                          - Failed
                          - Inconclusive
                          - RolledBack
                          type: string
                        revision:
                          description: revision is that target's revision.
                          type: string
                        rotation:
                          description: rotation says that only the cluster's own sources
                            change, so a failure says nothing about other clusters.
                          type: boolean
                        startedAt:
                          description: startedAt is when the rollout admitted it,
                            or rolled it back.
                          format: date-time
                          type: string
                        undo:
                          description: undo asks for a rollback whatever the set's
                            onFailure says.
                          type: boolean
                        unhealthyBefore:
                          description: unhealthyBefore says that the cluster can neither
                            pass nor fail the rollout.
                          type: boolean
                      required:
                      - change
                      - revision
                      - startedAt
                      type: object
                    valuesFrom:
                      description: valuesFrom are the items of the overrides that
                        match the cluster, each as JSON with a digest of what it reads.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    version:
                      description: version is the add-on's version on this cluster.
                      type: string
                  required:
                  - name
                  - revision
                  - revisionNamespace
                  - set
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
          status:
            description: status says how each add-on is doing.
            properties:
              addons:
                description: addons has every add-on that a set names or the spec
                  records, in the order of delivery.
                items:
                  description: AddonStatus says how one add-on is doing on one cluster.
                  properties:
                    direct:
                      description: direct identifies the target whose objects fitout
                        last created directly, without Fleet.
                      type: string
                    drifted:
                      description: drifted names objects that differ from what was
                        delivered.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    health:
                      description: health is how the target in the spec is doing,
                        whatever is queued or wrong with newer input.
                      type: string
                    held:
                      description: held says that the set's current wish cannot be
                        planned for this cluster, which keeps what it runs.
                      type: boolean
                    message:
                      description: message says what the add-on waits for or what
                        is wrong, and what to do.
                      type: string
                    name:
                      description: name is the add-on's name.
                      type: string
                    next:
                      description: next is what to do. The message ends with it.
                      type: string
                    queued:
                      description: queued is a change that waits for the rollout to
                        admit it.
                      properties:
                        since:
                          description: since is when the change was queued.
                          format: date-time
                          type: string
                        target:
                          description: target is the new target. It is left out for
                            an uninstall.
                          properties:
                            hash:
                              description: hash identifies a target whose inputs were
                                lost with the ClusterAddons. Such a target runs on,
                                but cannot be rendered.
                              type: string
                            inputs:
                              description: |-
                                inputs are the parts of the cluster that the revision's templates read, as JSON.
                                It is text so that nulls and numbers are stored as they are.
                              type: string
                            kubernetes:
                              description: kubernetes is the minor that charts are
                                rendered for.
                              type: string
                            overrides:
                              description: overrides are the values of the overrides
                                that match the cluster, each as JSON.
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            patches:
                              description: patches are those of the overrides that
                                match the cluster.
                              items:
                                description: Patch changes rendered objects, as a
                                  patch in a kustomization does.
                                properties:
                                  optional:
                                    description: optional says that matching nothing
                                      is no error.
                                    type: boolean
                                  patch:
                                    description: patch is a strategic merge patch
                                      or a list of JSON 6902 operations, as YAML or
                                      JSON.
                                    maxLength: 65536
                                    minLength: 1
                                    type: string
                                  target:
                                    description: target selects the objects. Left
                                      out, a strategic merge patch changes the object
                                      that it names.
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
                                        description: labelSelector matches labels,
                                          as in app=web.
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
                              type: array
                              x-kubernetes-list-type: atomic
                            pinned:
                              description: pinned says that the entry or an override
                                chose the version.
                              type: boolean
                            podCIDRs:
                              description: podCIDRs are recorded for a CNI, because
                                changing them needs consent.
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            revision:
                              description: revision names the stored entry, Addon
                                and sources.
                              type: string
                            revisionNamespace:
                              description: revisionNamespace is where the revision
                                is stored.
                              type: string
                            sources:
                              description: |-
                                sources names the stored copy of what the add-on reads of the cluster's own ConfigMaps and Secrets.
                                It is kept like a revision, in the Cluster's namespace.
                              type: string
                            systemNamespace:
                              description: systemNamespace takes a built-in's releases
                                on a cluster that forbids kube-system.
                              type: string
                            toward:
                              description: toward is the pinned version, while maxMinorStep
                                makes this one a step on the way to it.
                              maxLength: 63
                              type: string
                            valuesFrom:
                              description: valuesFrom are the items of the overrides
                                that match the cluster, each as JSON with a digest
                                of what it reads.
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            version:
                              description: version is the add-on's version on this
                                cluster.
                              type: string
                          required:
                          - revision
                          - revisionNamespace
                          type: object
                        uninstall:
                          description: uninstall says that the add-on is to be removed.
                          type: boolean
                      required:
                      - since
                      type: object
                    readySince:
                      description: readySince is kept while Fleet holds a cluster
                        in the middle of its soak, so that the soak goes on afterwards.
                      format: date-time
                      type: string
                    reason:
                      description: reason is the cause of the state in one word.
                      type: string
                    set:
                      description: set is the AddonSet that gives it, as NAMESPACE/NAME.
                      type: string
                    since:
                      description: since is when the add-on last became ready, or
                        stopped being ready, at this target.
                      format: date-time
                      type: string
                    soaked:
                      description: soaked says that the health checks passed on a
                        fresh read at the end of the soak.
                      type: boolean
                    state:
                      description: state is Ready only when that version's revision
                        runs now.
                      type: string
                    steps:
                      description: steps are the add-on's releases, in order.
                      items:
                        description: StepStatus says how one release is doing.
                        properties:
                          name:
                            description: name is the step's name.
                            type: string
                          object:
                            description: object is its Fleet object, as KIND/NAME,
                              once that exists.
                            type: string
                          state:
                            description: state is how the step is doing.
                            type: string
                        required:
                        - name
                        - state
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    target:
                      description: target identifies the target that health describes.
                      type: string
                    version:
                      description: version is the version that the cluster should
                        run now.
                      type: string
                    waitsFor:
                      description: waitsFor names the add-ons that must be ready,
                        or uninstalled, first.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    warnings:
                      description: warnings block nothing.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - name
                  - state
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              conditions:
                description: conditions are Ready, Reconciling, Stalled, Paused, Registered,
                  WorkloadReachable, AgentConnected, Drifted and Upgradeable.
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
              fleetCluster:
                description: fleetCluster is the Fleet Cluster, as NAMESPACE/NAME.
                type: string
              observedGeneration:
                description: observedGeneration is the generation that the status
                  describes.
                format: int64
                type: integer
              sets:
                description: sets are the AddonSets that select the cluster, as NAMESPACE/NAME.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: set
              summary:
                description: summary is the number of ready add-ons over the number
                  wanted, such as 3/4.
                type: string
              upgradeGate:
                description: upgradeGate says which Kubernetes upgrades the add-ons
                  cannot follow. It is left out if there is none.
                properties:
                  allowed:
                    description: allowed repeats the Cluster's allow-kubernetes annotation,
                      which a policy cannot see from the control plane.
                    type: string
                  controlPlane:
                    description: controlPlane is the object that holds the version
                      of a Cluster without a class, as KIND/NAME.
                    type: string
                  limits:
                    description: limits has each add-on that cannot follow to some
                      later minor.
                    items:
                      description: UpgradeLimit says how far one add-on can follow
                        Kubernetes.
                      properties:
                        action:
                          description: action is the kubernetesUpgrades of the add-on's
                            set.
                          enum:
                          - Warn
                          - Deny
                          type: string
                        addon:
                          description: addon is the add-on's name.
                          type: string
                        kubernetes:
                          description: kubernetes is the first minor that it cannot
                            follow to.
                          type: string
                        message:
                          description: message names the add-on, the cause and what
                            to do.
                          type: string
                        reason:
                          description: reason is the cause in one word.
                          type: string
                      required:
                      - addon
                      - kubernetes
                      - message
                      - reason
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - addon
                    x-kubernetes-list-type: map
                required:
                - limits
                type: object
            type: object
        required:
        - metadata
        type: object
    served: true
    storage: true
    subresources:
      status: {}
