apiVersion: v1
items:
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      pool: général
      topology.kubernetes.io/zone: eu-west-1a
    name: node-1
  status:
    conditions:
    - status: "True"
      type: Ready
- apiVersion: core.gardener.cloud/v1beta1
  kind: Shoot
  metadata:
    name: shop
    namespace: garden-a
  spec:
    maintenance:
      timeWindow:
        begin: 030000+0200
        end: 050000+0200
kind: List
metadata:
  resourceVersion: ""
