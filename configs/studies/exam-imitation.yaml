# The reward of DiagAgent (arXiv 2510.24654), with less and more of its imitation.
name: exam-imitation
description: Does imitating the reference examinations help or hurt accuracy for its cost?
env: exams

arms:
  - name: accuracy
    reward: &accuracy {outcome: 0, accuracy: 1, format: 0.1, turn_penalty: 0.1} # the original gives no figure for the last
  - {name: published, reward: {<<: *accuracy, exam_f1: 0.5}}
  - {name: heavy_imitation, reward: {<<: *accuracy, exam_f1: 2}}
  - name: outcome # accuracy less the true costs, for reference
  - name: outcome_unscaled
    train: {scale_rewards: none}

claims:
  - {name: imitation_raises_f1, metric: f1, treatment: published, control: accuracy, expect: higher}
  - {name: imitation_raises_accuracy, metric: accuracy, treatment: published, control: accuracy, expect: higher}
  - {name: imitation_lowers_cost, metric: cost, treatment: published, control: accuracy, expect: lower}
  - {name: imitation_raises_value, metric: value, treatment: published, control: accuracy, expect: higher}
  - {name: more_imitation_hurts, metric: value, treatment: heavy_imitation, control: published, expect: lower}
  - {name: true_costs_do_better, metric: value, treatment: outcome_unscaled, control: published, expect: higher}
