apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: fleetupgrades.drydock.example.com
spec:
  group: drydock.example.com
  scope: Cluster
  names: {kind: FleetUpgrade, listKind: FleetUpgradeList, plural: fleetupgrades, singular: fleetupgrade}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Image, type: string, jsonPath: .spec.image}
        - {name: State, type: string, jsonPath: .status.state}
        - {name: Wave, type: string, jsonPath: .status.wave}
        - {name: Done, type: integer, jsonPath: .status.counts.succeeded}
        - {name: Failed, type: integer, jsonPath: .status.counts.failed}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Progressing")].reason'}
        - {name: Driver, type: string, jsonPath: .status.driver.name, priority: 1}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: Rolls an image out over namespaces, each inside its maintenance window.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [deployment, container, image, rollout]
              properties:
                deployment:
                  description: The Deployment's name in each namespace. A namespace without it is skipped.
                  type: string
                  maxLength: 253
                  pattern: '^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$'
                container:
                  description: The container that gets the image.
                  type: string
                  maxLength: 63
                  pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                image:
                  description: The image to roll out.
                  type: string
                  maxLength: 1024
                  pattern: '^\S+$'
                rollout:
                  description: >-
                    The keys of a drydock rollout file, except id, kind and parameters.
                    supersedes and reverts name other FleetUpgrades. Only the pace, the deadline
                    and standing can be edited. Faults show in the condition Valid.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                paused:
                  description: While true, no further namespace is begun.
                  type: boolean
                approved:
                  description: The waves that may open. An approval cannot be taken back.
                  type: array
                  maxItems: 1000
                  items: {type: string}
                retry:
                  description: Raising this number gives each failed namespace another attempt.
                  type: integer
                  format: int64
                  minimum: 0
                repaired:
                  description: Adding a namespace tells the guards that it is up again after a failure.
                  type: array
                  maxItems: 1000
                  items: {type: string}
            status:
              type: object
              properties:
                orchestration:
                  description: The orchestration's ID in the store.
                  type: string
                state:
                  description: The orchestration's state.
                  type: string
                wave:
                  description: The latest wave to have opened.
                  type: string
                counts:
                  description: The number of namespaces in each state.
                  type: object
                  additionalProperties: {type: integer}
                failed:
                  description: The first 20 namespaces that have failed, and why.
                  type: array
                  items:
                    type: object
                    properties:
                      namespace: {type: string}
                      message: {type: string}
                driver:
                  description: The replica that last drove an unfinished rollout, as of its last pass.
                  type: object
                  properties:
                    name: {type: string}
                    seen: {type: string, format: date-time}
                    alive: {type: boolean}
                repaired:
                  description: The last value of spec.repaired that was acted on.
                  type: array
                  items: {type: string}
                retried:
                  description: The last value of spec.retry that was acted on.
                  type: integer
                  format: int64
                lastEvent:
                  description: The number of the last drydock event that was published.
                  type: integer
                  format: int64
                conditions:
                  description: >-
                    Valid is true while the spec and the policy are in force. Progressing is true while
                    work is under way, and its reason says what the next namespace waits for, or why the
                    rollout is paused. Succeeded is true once it has ended with no failure.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string, pattern: '^[A-Z][A-Za-z]*$'}
                      message: {type: string, maxLength: 32768}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}
