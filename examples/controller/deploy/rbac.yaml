apiVersion: v1
kind: Namespace
metadata: {name: drydock}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: fleet-upgrade, namespace: drydock}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: fleet-upgrade}
rules:
  - {apiGroups: [drydock.example.com], resources: [fleetupgrades], verbs: [get, list, watch, update]}
  - {apiGroups: [drydock.example.com], resources: [fleetupgrades/status], verbs: [patch]}
  - {apiGroups: [""], resources: [namespaces], verbs: [list]}
  - {apiGroups: [apps], resources: [deployments], verbs: [get, patch]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: fleet-upgrade}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: fleet-upgrade}
subjects: [{kind: ServiceAccount, name: fleet-upgrade, namespace: drydock}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: fleet-upgrade, namespace: drydock}
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [maintenance], verbs: [get, list, watch]}
  # The store. Keep other Secrets out of this namespace.
  - {apiGroups: [""], resources: [secrets], verbs: [get, list, create, update, patch, deletecollection]}
  # Leader election.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: fleet-upgrade, namespace: drydock}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: fleet-upgrade}
subjects: [{kind: ServiceAccount, name: fleet-upgrade, namespace: drydock}]
