# The rubric of Medical-Triage-v1, with each part dropped in turn.
name: emergency-rubric
description: Which parts of a triage rubric matter, and what does a wrong diagnosis still earn?
env: emergency
# A right diagnosis is worth 10 here, so these are ten times their defaults.
eval: {tolerance: 0.3}
flags: {rare_case_regret: 5, high_risk_drop: 0.5}

arms:
  - name: rubric
    reward: &rubric
      outcome: 0
      accuracy: 10
      efficiency: 5
      speed: 3
      relevant_questions: 5
      early_emergency: 2 # the original gives no figure for this, or for turn_penalty
      early_commit: 3
      turn_penalty: {weight: 2, turns: 10}
      repeated_action: 1 # only a language model can incur these three
      malformed_action: 2
      unknown_action: 10
  - {name: no_accuracy, reward: {<<: *rubric, accuracy: 0}}
  - {name: no_efficiency, reward: {<<: *rubric, efficiency: 0}}
  - {name: no_speed, reward: {<<: *rubric, speed: 0}}
  - {name: no_relevance, reward: {<<: *rubric, relevant_questions: 0}}
  - {name: no_emergency_bonus, reward: {<<: *rubric, early_emergency: 0}}
  - {name: no_guards, reward: {<<: *rubric, early_commit: 0, turn_penalty: 0}}
  - name: always_wrong # avoids the right diagnosis, so its reward is what a wrong one can earn
    reward: {<<: *rubric, accuracy: -100}
  - name: gated # pays its bonuses only for a right diagnosis
    reward:
      <<: *rubric
      efficiency: {weight: 5, if_correct: true}
      speed: {weight: 3, if_correct: true}
      relevant_questions: {weight: 5, if_correct: true}
  - name: outcome # the value itself, for reference
  - name: outcome_unscaled
    train: {scale_rewards: none}

claims:
  - {name: rubric_raises_value, metric: value, treatment: rubric, control: start, expect: higher}
  - {name: accuracy_is_needed, metric: accuracy, treatment: no_accuracy, control: rubric, expect: lower}
  - {name: efficiency_saves_tests, metric: cost, treatment: no_efficiency, control: rubric, expect: higher}
  - {name: speed_saves_questions, metric: asks, treatment: no_speed, control: rubric, expect: higher}
  - {name: relevance_buys_questions, metric: asks, treatment: no_relevance, control: rubric, expect: lower}
  - {name: bonus_protects_emergencies, metric: accuracy, group: high, treatment: no_emergency_bonus, control: rubric, expect: lower}
  - {name: guards_are_idle, metric: value, treatment: no_guards, control: rubric, expect: same, margin: 0.25}
  - {name: gating_raises_accuracy, metric: accuracy, treatment: gated, control: rubric, expect: higher}
  - {name: rubric_neglects_emergencies, metric: value, group: high, treatment: rubric, control: outcome_unscaled, expect: lower}
