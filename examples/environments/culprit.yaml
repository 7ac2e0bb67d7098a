# A reward that pays for each test, against the value itself. The environment is in culprit.py.
#
#   rewardlab run examples/environments/culprit.yaml
name: culprit
env:
  python: culprit.py:Culprit
  value: worth
  max_turns: 10
seeds: 4
train:
  updates: 600
  estimator: gae
  lam: 0.9
  num_iterations: 8
  beta: 0
  entropy_coef: {from: 0.2, to: 0}
  lr_scheduler_type: linear
arms:
  - name: diligence
  - name: worth
    reward: {env: 0, outcome: 1}
