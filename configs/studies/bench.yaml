# The workload of `make bench`: defaults, evaluated at the first and last update.
name: bench
description: The workload that is timed against the JAX peer.
env: refill
seeds: 64
reward: {information_gain: 0.2}
eval: {every: 300}
