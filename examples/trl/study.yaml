# A study in which the model writes its moves, cut down to fit two cores. It shows the path, and
# is far too short for a finding. See docs/trl.md.
#
#   rewardlab run examples/trl/study.yaml
name: free-text
description: The outcome alone and dense credit, on SmolLM2-135M-Instruct writing its moves.
env: refill
seeds: 1
policy:
  model: HuggingFaceTB/SmolLM2-135M-Instruct
  moves: text
  trl: {max_completion_length: 32}
start: {teacher: oracle, steps: 45, batch: 4}
train: {updates: 6, cases: 2, num_generations: 4}
eval: {cases: 10, samples: 1}

arms:
  - name: outcome
  - name: credit
    reward: {information_gain: 0.1}
