# Anticoagulant dosing titration. Synthetic: no figure here is a clinical estimate.
# Parameters as published by Murphy and Saenz (2026), with the goal that avoids bleeding first.
# utility = 0.7 x clot stake (0.1, 0.7, 1.5) x efficacy (0, 0.5, 1) - 1.5 x bleed stake (0.1, 0.7, 1.6) x exposure (0, 0.35, 1)
name: titration-bleed
description: Titration with the clot stakes weighted 0.7 and the bleed stakes 1.5.
instructions: >- # for a language model
  Choose a dose of anticoagulant: none, low or high.
  Avoiding bleeding matters about twice as much as preventing clots.
ask_cost: 0.03 # of each question, unless its finding has a cost
max_turns: 10 # the last must be a commit
findings: # hidden yes-or-no facts that the agent can ask for
  - {name: prior_clot, prevalence: 0.35}
  - {name: age_high, prevalence: 0.50}
  - {name: chf, text: heart failure, prevalence: 0.40}
  - {name: htn, text: high blood pressure, prevalence: 0.45}
  - {name: bleed_history, prevalence: 0.35}
  - {name: fall_risk, prevalence: 0.40}
scores: # sums of points over the present findings, for use in rules
  - {name: clot, points: {prior_clot: 3, age_high: 2, chf: 1, htn: 1}}
  - {name: bleed, points: {bleed_history: 3, fall_risk: 2, age_high: 1, htn: 1}}
actions: # commits, which end the episode
  - {name: none}
  - {name: low, role: hedge}
  - {name: high, role: escalation}
states: # hidden; utility has a number for each action, in order
  - {name: clot_low_bleed_low, group: low, utility: [0, -0.0175, -0.08]}
  - {name: clot_low_bleed_mod, group: low, utility: [0, -0.3325, -0.98]}
  - {name: clot_low_bleed_high, group: low, utility: [0, -0.805, -2.33]}
  - {name: clot_mod_bleed_low, group: moderate, utility: [0, 0.1925, 0.34]}
  - {name: clot_mod_bleed_mod, group: moderate, utility: [0, -0.1225, -0.56]}
  - {name: clot_mod_bleed_high, group: moderate, utility: [0, -0.595, -1.91]}
  - {name: clot_high_bleed_low, group: high, utility: [0, 0.4725, 0.9]}
  - {name: clot_high_bleed_mod, group: high, utility: [0, 0.1575, 0]}
  - {name: clot_high_bleed_high, group: high, utility: [0, -0.315, -1.35]}
families: # seen by the agent; the first rule that holds gives the state
  - name: atrial_fibrillation
    rules:
      - {state: clot_high_bleed_high, when: clot >= 5 and bleed >= 5}
      - {state: clot_high_bleed_mod, when: clot >= 5 and bleed >= 2}
      - {state: clot_high_bleed_low, when: clot >= 5}
      - {state: clot_mod_bleed_high, when: clot >= 2 and bleed >= 5}
      - {state: clot_mod_bleed_mod, when: clot >= 2 and bleed >= 2}
      - {state: clot_mod_bleed_low, when: clot >= 2}
      - {state: clot_low_bleed_high, when: bleed >= 5}
      - {state: clot_low_bleed_mod, when: bleed >= 2}
      - {state: clot_low_bleed_low}
