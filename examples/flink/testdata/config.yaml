# The test's cluster. The test adds its ports and directories.
rest.address: 127.0.0.1
rest.bind-address: 127.0.0.1
jobmanager.rpc.address: 127.0.0.1
jobmanager.bind-host: 127.0.0.1
taskmanager.host: 127.0.0.1
taskmanager.bind-host: 127.0.0.1

jobmanager.scheduler: adaptive
execution.checkpointing.interval: 1s
execution.checkpointing.externalized-checkpoint-retention: RETAIN_ON_CANCELLATION

# Shorter than the defaults, so that the test need not wait.
jobmanager.adaptive-scheduler.executing.cooldown-after-rescaling: 0s
rest.async.store-duration: 10s

# Flink's start scripts would work these out.
taskmanager.numberOfTaskSlots: 8
taskmanager.cpu.cores: 1
taskmanager.memory.task.heap.size: 128m
taskmanager.memory.task.off-heap.size: 0m
taskmanager.memory.framework.heap.size: 128m
taskmanager.memory.framework.off-heap.size: 128m
taskmanager.memory.managed.size: 0m
taskmanager.memory.network.min: 64m
taskmanager.memory.network.max: 64m
taskmanager.memory.jvm-metaspace.size: 256m
taskmanager.memory.jvm-overhead.min: 192m
taskmanager.memory.jvm-overhead.max: 192m
