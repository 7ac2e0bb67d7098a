# A table whose held-out rows reach states that no training row does, with each term that reads a belief.
name: table
env:
  name: clinic
  ask_cost: 0.01
  max_turns: 4
  cases: {file: clinic.csv, state: state, split: part, min_rows: 2}
  findings: [{name: size, cuts: [1, 2]}, {name: site}, {name: age, known: true}, {name: x}, {name: y}]
  actions: [{name: wait}, {name: treat, role: escalation}]
  states: [{name: well, group: low, utility: [1, 0]}, {name: ill, group: high, utility: [-1, 1]}]
seeds: 2
policy: {hidden: [16]}
train: {updates: 12}
eval: {every: 6, cases: 32, samples: 4, episodes: 8}
arms:
  - name: outcome
  - {name: beliefs, reward: {information_gain: 0.2, value_of_information: 0.2, oracle_advantage: 0.2}}
  - {name: taught, start: {teacher: oracle, steps: 20}}
