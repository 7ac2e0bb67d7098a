name: titrate
env: titrate # the name in its Spec
seeds: 8
arms:
  - name: outcome
  - name: accuracy # pays for the right dose, and ignores the harm of finding it
    reward: {outcome: 0, accuracy: 1}
claims:
  - {name: accuracy_alone_harms, metric: harm, treatment: accuracy, control: outcome, expect: higher}
