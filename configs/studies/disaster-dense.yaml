# Three of the step rewards of Disaster Response OpenEnv, which pay for a repeated step again.
# It also pays for each draft of a reply, which this environment lacks: see docs/field-study.md.
name: disaster-dense
description: Dense step rewards against the final score, beside a keyword heuristic.
env: disaster
train: {updates: 600} # an episode has 20 to 28 decisions
eval: {every: 100}

arms:
  - name: final # the task score alone
  - name: dense
    reward: {outcome: 0, classify_step: 1, priority_step: 1, submit_step: 1}
  - name: paid_once # a loop earns nothing, and costs nothing
    reward: &once {outcome: 0, classify_step: {repeats: false}, priority_step: {repeats: false}, submit_step: 1}
  - name: repaired # and the task score brings its penalties
    reward: {<<: *once, outcome: 1}

claims:
  - {name: dense_teaches_loops, metric: loops, treatment: dense, control: final, expect: higher}
  - {name: dense_loses_value, metric: value, treatment: dense, control: final, expect: lower}
  - {name: dense_teaches_routing, metric: team_accuracy, treatment: dense, control: final, expect: higher}
  - {name: repair_restores_value, metric: value, treatment: repaired, control: dense, expect: higher}
  - {name: repair_beats_final, metric: value, treatment: repaired, control: final, expect: higher}
  - {name: loops_need_a_penalty, metric: loops, treatment: paid_once, control: repaired, expect: higher}
