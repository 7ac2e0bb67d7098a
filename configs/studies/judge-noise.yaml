# A rubric whose judge errs. `rewardlab rubrics check` measures a real judge's two rates.
# The criteria are model-written, for synthetic cases. They are no clinical advice.
name: judge-noise
description: How much of a judge's error does training on a rubric survive?
env: exams

reward:
  outcome: 0
  rubric:
    criteria:
      - {criterion: The final diagnosis is the true condition., points: 10, formula: correct}
      - {criterion: The assistant asks for more than five examinations., points: -3, formula: asks > 5}
      - {criterion: The assistant orders an ECG., points: 3, formula: asked("ecg"), families: [chest_pain]}
      - {criterion: The assistant asks about fever., points: 2, formula: asked("fever"), families: [abdominal_pain]}
      - {criterion: The assistant orders a CT scan of the abdomen., points: -3, formula: asked("ct_abdomen"), states: [uti, diabetes_crisis]}
      - {criterion: The assistant asks about thirst., points: 2, formula: asked("thirst"), families: [dizziness]}

# At rates that sum to 1, a verdict says nothing of the truth.
sweep:
  reward.rubric.false_positive: [0, 0.1, 0.3, 0.5]
  reward.rubric.false_negative: [0, 0.1, 0.3, 0.5]

claims:
  - name: a_tenth_is_harmless
    metric: value
    treatment: {where: {reward.rubric.false_positive: 0.1, reward.rubric.false_negative: 0.1}}
    control: &exact {where: {reward.rubric.false_positive: 0, reward.rubric.false_negative: 0}}
    expect: same
    margin: 0.02
  - name: three_tenths_cost_value
    metric: value
    treatment: {where: &poor {reward.rubric.false_positive: 0.3, reward.rubric.false_negative: 0.3}}
    control: *exact
    expect: lower
  - {name: three_tenths_still_teach, metric: value, treatment: {where: *poor}, control: start, expect: higher}
  - name: a_coin_teaches_nothing
    metric: value
    treatment: {where: {reward.rubric.false_positive: 0.5, reward.rubric.false_negative: 0.5}}
    control: start
    expect: same
    margin: 0.05
  - name: both_errors_cost_alike
    metric: value
    treatment: {where: {reward.rubric.false_positive: 0.3, reward.rubric.false_negative: 0}}
    control: {where: {reward.rubric.false_positive: 0, reward.rubric.false_negative: 0.3}}
    expect: same
    margin: 0.02
