name: machine
description: Does dense credit help where the environment is too large to solve?
env: env.yaml
seeds: 8
arms:
  - name: outcome
  - {name: credit, reward: {information_gain: 0.2}}
claims:
  - {name: credit_helps, metric: value, treatment: credit, control: outcome, expect: higher}
