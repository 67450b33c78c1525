id: kernel-patch
kind: kernel
targets:
  include: [{all: true}]
parallel: 3
estimate: 45m
notice: 24h
deadline: 2027-01-18T00:00:00Z
