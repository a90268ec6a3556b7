# Perdure is correct without these. The first two cut the latency of each step.

# Hands an activity straight to the worker that scheduled it.
system.enableActivityEagerExecution:
  - value: true
    constraints: {}

# Lifts the limit on how often a shard looks for tasks to dispatch.
history.transferProcessorMaxPollRPS:
  - value: 2000
    constraints: {}

# One node needs no more. Priority and fairness hold only within a partition.
matching.numTaskqueueReadPartitions:
  - value: 1
    constraints: {}
matching.numTaskqueueWritePartitions:
  - value: 1
    constraints: {}

# Lets tenants take turns when workers are short. Without it, the fairness key is ignored.
matching.enableFairness:
  - value: true
    constraints: {}

# A run that has just closed can be erased only after the next of these.
history.transferProcessorUpdateAckInterval:
  - value: 2s
    constraints: {}
