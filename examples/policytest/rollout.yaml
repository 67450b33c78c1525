id: postgres-17
targets:
  include: [{all: true}]
parallel: 3
limits: {region: 1}
estimate: 90m
waves:
  - {name: staging, select: {labels: {stage: staging}}, soak: 7d}
  - {name: early, size: 30%, soak: 3d}
  - {name: everyone, approval: true}
