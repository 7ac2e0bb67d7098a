# What does paying for progress teach? The environment is in courier.py, and needs Gymnasium.
#
#   rewardlab run examples/environments/courier.yaml
name: courier
env:
  python: courier.py:Courier
  value: score
  action_names: [left, right, use]
seeds: 6
train: {updates: 100, cases: 16}
eval: {every: 10}
sweep:
  env.args.progress: [0, 0.02, 0.2]
