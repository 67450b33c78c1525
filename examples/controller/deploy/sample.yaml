apiVersion: v1
kind: ConfigMap
metadata: {name: maintenance, namespace: drydock}
data:
  maintenancePolicy: |
    rules:
      - {name: trial, match: {plan: trial}, allow: always}
    default: Sat 22:00-04:00 Europe/Berlin
    guards:
      - {name: capacity, match: {app: shop}, per: region, maxDown: 2}
---
apiVersion: drydock.example.com/v1alpha1
kind: FleetUpgrade
metadata: {name: shop-2}
spec:
  deployment: shop
  container: server
  image: example.com/shop:2
  rollout:
    targets: {include: [{labels: {app: shop}}]}
    parallel: 3
    estimate: 10m
    timeout: 30m
    waves:
      - {name: canary, select: {labels: {plan: trial}}, size: 1, soak: 1h}
      - {name: everyone, approval: true}
