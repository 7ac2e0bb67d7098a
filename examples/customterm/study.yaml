name: hasty
env: refill
seeds: 3
reward:
  hasty: {above: 0.3}
sweep:
  reward.hasty: [0, 0.5]
