# Each setting off its default, and some spelt out at it.
name: ids
env: refill
seeds: 1
arms:
  - name: plain
  - name: spelt
    policy: {turn_input: false}
    start: {stop: [0.3, 0.3], batch: 16}
    train:
      estimator: grpo
      gamma: 1
      lam: 1
      step_advantage_w: 1
      multi_objective_aggregation: sum_then_normalize
      importance_sampling_level: token
      lr_scheduler_type: constant
      beta: {from: 0.02, to: 0.02}
      entropy_coef: 0
      epsilon_high: 0.2
  - name: taught
    policy: {hidden: [], turn_input: true}
    start: {teacher: oracle, demonstrations: 9, steps: 8, keep_high: 0.5, batch: 4, stop: [0, 0.5, 0.5]}
  - name: train
    train:
      updates: 7
      cases: 6
      case_pool: 50
      case_sampling: balanced
      num_generations: 3
      learning_rate: 0.00000025
      temperature: 1.5
      beta: 0
      scale_rewards: none
      loss_type: grpo
      num_iterations: 2
      epsilon: 0.1
      estimator: gae
      gamma: 0
      lam: 0.5
      step_advantage_w: 0
      filter_groups: true
      use_bias_correction_kl: true
      entropy_coef: 0.01
      importance_sampling_level: sequence
      lr_scheduler_type: linear
      warmup_steps: 2
      difficulty_band: [0, 0.75]
      drop_saturated: 0.5
      screen_tries: 2
      drop_zero_std: true
      stages: 2
      temperature_growth: 1.5
      max_temperature: 2
  - {name: cispo, train: {loss_type: cispo, multi_objective_aggregation: normalize_then_sum}}
  - {name: two_phase, train: {schedule: two_phase}}
  - name: schedules
    train: {beta: {from: 0.1, to: 0}, entropy_coef: {from: 0.1, to: 0, over: 0.5}, case_pool: 1000000000}
    reward: {outcome: 0, information_gain: {clip: false, weight: {from: 0.3, to: 0}}}
  - name: terms
    reward:
      early_commit: {min_asks: 2}
      flat: {term: speed, weight: {from: 0.5, to: 0.5}}
      unused: {term: accuracy, weight: 0}
