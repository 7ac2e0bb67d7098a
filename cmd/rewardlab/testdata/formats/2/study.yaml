name: format
seeds: 2
policy:
  hidden: []
start: {teacher: novice, demonstrations: 800, steps: 200, keep_high: 1}
train:
  schedule: joint
  updates: 2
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
  cases: 4
  samples: 2
  episodes: 2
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
  - name: titration
    description: Anticoagulant dosing; 6 findings, scored for clot and bleed risk.
    instructions: 'Choose a dose of anticoagulant: none, low or high. Weigh the risk of clots and the risk of bleeding equally.'
    ask_cost: 0.03
    max_turns: 10
    findings:
      - {name: prior_clot, prevalence: 0.35}
      - {name: age_high, prevalence: 0.5}
      - {name: chf, text: heart failure, prevalence: 0.4}
      - {name: htn, text: high blood pressure, prevalence: 0.45}
      - {name: bleed_history, prevalence: 0.35}
      - {name: fall_risk, prevalence: 0.4}
    scores:
      - name: clot
        points: {age_high: 2, chf: 1, htn: 1, prior_clot: 3}
      - name: bleed
        points: {age_high: 1, bleed_history: 3, fall_risk: 2, htn: 1}
    actions:
      - {name: none}
      - {name: low, role: hedge}
      - {name: high, role: escalation}
    states:
      - name: clot_low_bleed_low
        group: low
        utility: [0, 0.015, 0]
      - name: clot_low_bleed_mod
        group: low
        utility: [0, -0.195, -0.6]
      - name: clot_low_bleed_high
        group: low
        utility: [0, -0.51, -1.5]
      - name: clot_mod_bleed_low
        group: moderate
        utility: [0, 0.315, 0.6]
      - name: clot_mod_bleed_mod
        group: moderate
        utility: [0, 0.105, 0]
      - name: clot_mod_bleed_high
        group: moderate
        utility: [0, -0.21, -0.9]
      - name: clot_high_bleed_low
        group: high
        utility: [0, 0.715, 1.4]
      - name: clot_high_bleed_mod
        group: high
        utility: [0, 0.505, 0.8]
      - name: clot_high_bleed_high
        group: high
        utility: [0, 0.19, -0.1]
    families:
      - name: atrial_fibrillation
        rules:
          - {state: clot_high_bleed_high, when: clot >= 5 and bleed >= 5}
          - {state: clot_high_bleed_mod, when: clot >= 5 and bleed >= 2}
          - {state: clot_high_bleed_low, when: clot >= 5}
          - {state: clot_mod_bleed_high, when: clot >= 2 and bleed >= 5}
          - {state: clot_mod_bleed_mod, when: clot >= 2 and bleed >= 2}
          - {state: clot_mod_bleed_low, when: clot >= 2}
          - {state: clot_low_bleed_high, when: bleed >= 5}
          - {state: clot_low_bleed_mod, when: bleed >= 2}
          - {state: clot_low_bleed_low}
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
