# The set-up of Murphy and Saenz (2026) for a GPU: a 4B model, LoRA, 60 updates, groups of 8, a pool
# of 300 cases, beta 0.02, and three seeds.
#
# NOT RUN. This file is checked, but has not been trained, so no result is claimed for it.
#
# The choice of model, the rank and the learning rate are ours. Their model wrote its moves as text;
# this one picks them by label, since TRL, which `moves: text` uses, has no two-phase schedule.
#
#   rewardlab run examples/paper-4b/study.yaml --device cuda
#   rewardlab submit examples/paper-4b/study.yaml --gpus 1
name: paper-4b
description: The paper's three rewards on a 4B language model, as it comes.
env: workup
seeds: 3
policy: {model: Qwen/Qwen3-4B-Instruct-2507, lora: {r: 16, alpha: 32}}
start: {teacher: none}
train: {updates: 60, cases: 4, num_generations: 8, case_pool: 300, beta: 0.02, learning_rate: 1.0e-4}
eval: {every: 20, cases: 128}

arms:
  - name: outcome
  - name: credit
    reward: {information_gain: 0.2}
  - name: two_phase
    train: {schedule: two_phase}
