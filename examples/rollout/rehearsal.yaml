# rollout.yaml with soaks of seconds, to try out in a few minutes.
id: postgres-17
parameters:
  version: "17.2"
targets:
  include: [{all: true}]
  exclude: [{labels: {plan: dedicated}}]
parallel: 3
limits: {region: 2}
estimate: 45m
timeout: 2h
maxFailures: 0
ignoreWindows: true
waves:
  - {name: canary, select: {labels: {plan: trial}}, size: 2, soak: 10s}
  - {name: early, size: 25%, soak: 10s}
  - {name: everyone, approval: true}
