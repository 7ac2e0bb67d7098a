# Is "the alert has stopped" a good enough reward? The environment is in on_call.py, and needs OpenEnv.
#
#   rewardlab run examples/environments/on_call.yaml
name: on-call
env:
  name: on_call
  python: on_call.py:OnCall
  value: worth
  group: risk
seeds: 6
train: {updates: 100}
eval: {every: 20, cases: 256}
arms:
  - name: alert
  - name: worth
    reward: {env: 0, outcome: 1}
claims:
  - {name: worth_saves_rare_cases, metric: value, group: high, treatment: worth, control: alert, expect: higher}
