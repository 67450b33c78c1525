id: version-2
parameters: {version: "2"}
targets: {include: [{all: true}]}
parallel: 4
limits: {region: 2}
timeout: 1h
maxFailures: 1
