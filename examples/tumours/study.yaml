# Does GRPO stop asking on real cases too, and does credit for each question cure that?
# Run `python fetch.py` first. The arms and the training are those of quickstart.
name: tumours
description: Outcome-only GRPO against dense credit, on a table of real cases.
env: env.yaml
seeds: 20

arms:
  - name: outcome
  - name: credit
    reward: {information_gain: 0.2}

claims:
  - {name: outcome_collapses, metric: collapsed, treatment: outcome, control: start, expect: higher}
  - {name: credit_prevents_collapse, metric: collapsed, treatment: credit, control: outcome, expect: lower}
  - {name: credit_raises_value, metric: value, treatment: credit, control: outcome, expect: higher}
  - {name: credit_protects_rare_cases, metric: value, group: high, treatment: credit, control: outcome, expect: higher}
