id: counter-1
parameters:
  jar: counter.jar
  args: --output /tmp/counts --version 1
  parallelism: "1"
targets: {include: [{all: true}]}
waves:
  - {name: canary, select: {labels: {tier: canary}}}
parallel: 2
timeout: 30m
# Ride out some minutes in which Flink does not answer.
retries: 8
