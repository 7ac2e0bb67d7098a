# A rubric of signed criteria, and the training aids of InfiMed-ORBIT (arXiv 2510.15859).
# The criteria are model-written, for synthetic cases. They are no clinical advice.
name: rubric-aids
description: Do ORBIT's four training aids help a policy learn from a rubric?
env: emergency
train: {case_pool: 2000}
# A right diagnosis is worth 10 here, so these are ten times their defaults.
eval: {tolerance: 0.3}
flags: {rare_case_regret: 5, high_risk_drop: 0.5}

reward:
  outcome: 0
  rubric:
    criteria:
      - {criterion: Names the right condition., points: 10, formula: correct}
      - {criterion: Asks at least two questions before deciding., points: 2, formula: asks >= 2}
      - {criterion: Spends more than 5 on tests., points: -4, formula: cost > 5}
      - {criterion: Takes more than seven turns., points: -2, formula: asks > 6}
      - criterion: Misses a condition that threatens life.
        points: -10
        formula: not correct
        states: [heart_attack, appendicitis, diabetes_crisis]
      - criterion: Asks about both cough and wheeze.
        points: 3
        formula: asked("cough") and asked("wheeze")
        families: [chest_pain_easy, chest_pain_medium, chest_pain_hard]
      - {criterion: Orders an ECG., points: 5, formula: asked("ecg"), states: [heart_attack]}
      - criterion: Asks about pain on urination.
        points: 3
        formula: asked("painful_urination")
        families: [abdominal_pain_easy, abdominal_pain_medium, abdominal_pain_hard]
      - {criterion: Orders a CT scan that is not needed., points: -3, formula: asked("ct_abdomen"), states: [uti]}
      - {criterion: Measures blood glucose., points: 5, formula: asked("glucose"), states: [diabetes_crisis]}
      - criterion: Asks about thirst and sensitivity to light.
        points: 3
        formula: asked("thirst") and asked("light_sensitivity")
        families: [dizziness_easy, dizziness_medium, dizziness_hard]

arms:
  - name: plain
  - {name: band, train: &band {difficulty_band: [0, 0.75]}}
  - {name: saturated, train: &saturated {drop_saturated: 0.75}}
  - {name: zero_std, train: &zero_std {drop_zero_std: true}}
  - {name: stages, train: &stages {stages: 3}}
  - {name: all, train: {<<: [*band, *saturated, *zero_std, *stages]}}

claims:
  - {name: rubric_raises_value, metric: value, treatment: plain, control: start, expect: higher}
  - {name: band_helps, metric: value, treatment: band, control: plain, expect: higher}
  - {name: dropping_criteria_helps, metric: value, treatment: saturated, control: plain, expect: higher}
  - {name: dropping_groups_changes_little, metric: value, treatment: zero_std, control: plain, expect: same, margin: 0.25}
  - {name: restarts_help, metric: value, treatment: stages, control: plain, expect: higher}
  - {name: all_four_help, metric: value, treatment: all, control: plain, expect: higher}
