name: wide.yaml
seeds: 20
policy:
  hidden: [64, 64]
start: {teacher: novice, demonstrations: 800, steps: 200, keep_high: 1}
train:
  schedule: joint
  updates: 300
  cases: 32
  case_pool: 0
  case_sampling: natural
  num_generations: 8
  learning_rate: 0.001
  temperature: 1
  beta: 0.02
  scale_rewards: group
  loss_type: dapo
  num_iterations: 1
  epsilon: 0.2
  difficulty_band: []
  drop_saturated: 0
  screen_tries: 8
  drop_zero_std: false
  stages: 1
  temperature_growth: 1.1
  max_temperature: 1.2
reward: {outcome: 1}
eval:
  every: 50
  cases: 256
  samples: 12
  episodes: 96
  tolerance: 0.03
flags:
  collapse_share: 0.85
  collapse_asks: 1.3
  rare_case_regret: 0.5
  high_risk_drop: 0.05
  shortfall: 0.2
arms:
  - {name: default}
env:
  - name: wide
    ask_cost: 0.01
    max_turns: 12
    findings:
      - name: f0
        prevalence: 0.2
        given: {ill: 0.7}
      - name: f1
        prevalence: 0.2
        given: {ill: 0.7}
      - name: f2
        prevalence: 0.2
        given: {ill: 0.7}
      - name: f3
        prevalence: 0.2
        given: {ill: 0.7}
      - name: f4
        prevalence: 0.2
        given: {ill: 0.7}
      - name: f5
        prevalence: 0.2
        given: {ill: 0.7}
      - name: f6
        prevalence: 0.2
        given: {ill: 0.7}
      - name: f7
        prevalence: 0.2
        given: {ill: 0.7}
      - name: f8
        prevalence: 0.2
        given: {ill: 0.7}
      - name: f9
        prevalence: 0.2
        given: {ill: 0.7}
      - name: f10
        prevalence: 0.2
        given: {ill: 0.7}
      - name: f11
        prevalence: 0.2
        given: {ill: 0.7}
      - name: f12
        prevalence: 0.2
        given: {ill: 0.7}
      - name: f13
        prevalence: 0.2
        given: {ill: 0.7}
      - name: f14
        prevalence: 0.2
        given: {ill: 0.7}
      - name: f15
        prevalence: 0.2
        given: {ill: 0.7}
      - name: f16
        prevalence: 0.2
        given: {ill: 0.7}
      - name: f17
        prevalence: 0.2
        given: {ill: 0.7}
      - name: f18
        prevalence: 0.2
        given: {ill: 0.7}
      - name: f19
        prevalence: 0.2
        given: {ill: 0.7}
      - name: f20
        prevalence: 0.2
        given: {ill: 0.7}
      - name: f21
        prevalence: 0.2
        given: {ill: 0.7}
      - name: f22
        prevalence: 0.2
        given: {ill: 0.7}
      - name: f23
        prevalence: 0.2
        given: {ill: 0.7}
    actions:
      - {name: wait}
      - {name: treat}
    states:
      - name: well
        group: low
        utility: [1, 0]
      - name: ill
        group: high
        utility: [-1, 1]
    families:
      - name: all
        prior: {ill: 0.3, well: 0.7}
