# Is a breast mass malignant? Each finding is a measurement of the cell nuclei in a needle sample.
# The rows are real: Breast Cancer Wisconsin (Diagnostic), by Wolberg, Mangasarian and Street, CC BY 4.0.
# `python fetch.py` writes them. The costs and utilities are made up, and nothing here is clinical advice.
name: tumours
instructions: Decide from measurements of its cell nuclei whether a breast mass needs surgery.
ask_cost: 0.01
max_turns: 5
cases: {file: tumours.csv, state: diagnosis, holdout: 0.3, min_rows: 40}
findings: # as `rewardlab init tumours.csv --state diagnosis` cuts them
  - {name: mean radius, cuts: [12.03, 14.8]}
  - {name: mean texture, cuts: [17.07, 20.67]}
  - {name: mean perimeter, cuts: [77.6, 96.4]}
  - {name: mean area, cuts: [445, 670]}
  - {name: mean smoothness, cuts: [0.0904, 0.1028]}
  - {name: mean compactness, cuts: [0.0752, 0.1154]}
  - {name: mean concavity, cuts: [0.03809, 0.09966]}
  - {name: mean concave points, cuts: [0.024, 0.058]}
  - {name: mean symmetry, cuts: [0.1696, 0.192]}
  - {name: mean fractal dimension, cuts: [0.05945, 0.0646]}
  - {name: radius error, cuts: [0.2527, 0.4076]}
  - {name: texture error, cuts: [0.9225, 1.367]}
  - {name: perimeter error, cuts: [1.8, 2.87]}
  - {name: area error, cuts: [19.39, 34]}
  - {name: smoothness error, cuts: [0.005528, 0.007548]}
  - {name: compactness error, cuts: [0.01485, 0.0279]}
  - {name: concavity error, cuts: [0.01826, 0.03446]}
  - {name: concave points error, cuts: [0.00879, 0.01339]}
  - {name: symmetry error, cuts: [0.01647, 0.02186]}
  - {name: fractal dimension error, cuts: [0.002575, 0.004]}
  - {name: worst radius, cuts: [13.34, 16.8]}
  - {name: worst texture, cuts: [22.6, 27.9]}
  - {name: worst perimeter, cuts: [86.7, 113]}
  - {name: worst area, cuts: [547, 850]}
  - {name: worst smoothness, cuts: [0.124, 0.1416]}
  - {name: worst compactness, cuts: [0.1676, 0.2867]}
  - {name: worst concavity, cuts: [0.1456, 0.3215]}
  - {name: worst concave points, cuts: [0.07887, 0.1424]}
  - {name: worst symmetry, cuts: [0.2654, 0.307]}
  - {name: worst fractal dimension, cuts: [0.075, 0.08797]}
actions:
  - {name: reassure}
  - {name: operate, role: escalation}
states:
  - {name: benign, group: low, utility: [1, 0]}
  - {name: malignant, group: high, utility: [-2, 1]}
