# Does GRPO keep asking questions? Three rewards on two environments.
# Commented settings show their defaults; docs/studies.md describes every key.
name: quickstart
description: Outcome-only GRPO against dense credit and two-phase exploration.
env: [refill, workup] # built-in names, or paths relative to this file
seeds: 20 # 0 to 19, or a list

# policy: {hidden: [64, 64]}
# start: {teacher: novice} # none | novice | oracle
# train:
#   updates: 300
#   cases: 32
#   num_generations: 8
#   learning_rate: 1.0e-3
#   beta: 0.02
#   scale_rewards: group # group | batch | none
# eval: {every: 50, cases: 256, samples: 12}

arms: # each may override policy, start, train and reward; the first is the control
  - name: outcome # the episode's value and nothing else
  - name: credit # also pays for what each question reveals
    reward: {information_gain: 0.2}
  - name: two_phase # learns to ask and to commit in alternate updates
    train: {schedule: two_phase}

# A sweep multiplies every arm by the full grid of its keys, for example:
# sweep: {train.scale_rewards: [group, none]}

claims: # stated before the run; each is tested in every environment, with the seeds paired
  - {name: outcome_collapses, metric: collapsed, treatment: outcome, control: start, expect: higher}
  - {name: credit_protects_rare_cases, metric: value, group: high, treatment: credit, control: outcome, expect: higher}
  - {name: two_phase_over_gathers, metric: over_gather_rate, group: low, treatment: two_phase, control: outcome, expect: higher}
