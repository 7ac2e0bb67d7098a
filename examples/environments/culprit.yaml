# A reward that pays for each test, against the value itself. The environment is in culprit.py.
#
#   rewardlab run examples/environments/culprit.yaml
name: culprit
env:
  python: culprit.py:Culprit
  value: worth
  max_turns: 10
seeds: 4
train: {updates: 600, scale_rewards: batch, beta: 0, entropy_coef: {from: 0.15, to: 0}}
arms:
  - name: diligence
  - name: worth
    reward: {env: 0, outcome: 1}
