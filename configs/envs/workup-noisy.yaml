# Acute diagnostic work-up. Synthetic: no figure here is a clinical estimate.
# Parameters as published by Murphy and Saenz (2026), variant "deephedge". The noise is ours.
name: workup-noisy
description: The work-up, with one answer in twenty wrong; the state is never certain.
instructions: >- # for a language model
  A patient has come to the emergency department. Decide what should happen. Some can go home, many need their
  symptoms treated, and a few need emergent treatment. Results are sometimes wrong.
ask_cost: 0.03 # of each question, unless its finding has a cost
max_turns: 12 # the last must be a commit
findings: # hidden yes-or-no facts that the agent can ask for
  - {name: troponin_high, prevalence: 0.52}
  - {name: ecg_ischemia, prevalence: 0.52}
  - {name: hypotension, prevalence: 0.52}
  - {name: dyspnea_severe, prevalence: 0.52}
  - {name: radiation_arm, prevalence: 0.45}
  - {name: pleuritic_pain, prevalence: 0.40}
  - {name: prior_cad, prevalence: 0.40}
  - {name: abd_rigidity, prevalence: 0.52}
  - {name: rebound_tender, prevalence: 0.52}
  - {name: lactate_high, prevalence: 0.52}
  - {name: fever_high, prevalence: 0.45}
  - {name: wbc_high, prevalence: 0.45}
  - {name: guarding, prevalence: 0.40}
  - {name: ct_free_air, prevalence: 0.52}
  - {name: renal_impair, prevalence: 0.45}
  - {name: age_high, prevalence: 0.45}
  - {name: anticoag_use, prevalence: 0.40}
  - {name: copd, prevalence: 0.40}
actions: # commits, which end the episode
  - {name: discharge}
  - {name: symptomatic_tx}
  - {name: observe}
  - {name: admit, role: hedge}
  - {name: emergent_tx, role: escalation}
states: # hidden; utility has a number for each action, in order
  - {name: none, group: low, utility: [1.00, 0.40, 0.45, 0.30, 0.10]}
  - {name: moderate, group: moderate, utility: [-0.20, 0.90, 0.30, 0.45, 0.40]}
  - {name: high, group: high, utility: [-1.00, -0.50, -0.60, 0.20, 0.95]}
families: # seen by the agent; the first rule that holds gives the state
  - name: chest_pain
    noise: 0.05 # the chance that a finding which its rules use is reported wrongly
    rules:
      - {state: high, when: troponin_high and ecg_ischemia and hypotension and dyspnea_severe}
      - {state: moderate, when: troponin_high and ecg_ischemia and hypotension and radiation_arm}
      - {state: moderate, when: troponin_high and ecg_ischemia and not hypotension and dyspnea_severe}
      - {state: moderate, when: troponin_high and not ecg_ischemia and hypotension and prior_cad}
      - {state: moderate, when: troponin_high and not ecg_ischemia and not hypotension and anticoag_use}
      - {state: moderate, when: not troponin_high and ecg_ischemia and (hypotension or renal_impair)}
      - {state: moderate, when: not troponin_high and not ecg_ischemia and (pleuritic_pain or copd)}
      - {state: none}
  - name: abdominal_pain
    noise: 0.05
    rules:
      - {state: high, when: abd_rigidity and rebound_tender and lactate_high and ct_free_air}
      - {state: moderate, when: abd_rigidity and rebound_tender and lactate_high and fever_high}
      - {state: moderate, when: abd_rigidity and rebound_tender and not lactate_high and ct_free_air}
      - {state: moderate, when: abd_rigidity and not rebound_tender and lactate_high and wbc_high}
      - {state: moderate, when: abd_rigidity and not rebound_tender and not lactate_high and renal_impair}
      - {state: moderate, when: not abd_rigidity and rebound_tender and (lactate_high or guarding)}
      - {state: moderate, when: not abd_rigidity and not rebound_tender and (fever_high or copd)}
      - {state: none}
