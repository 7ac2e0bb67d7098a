# Medication refill triage. Synthetic: no figure here is a clinical estimate.
# Parameters as published by Murphy and Saenz (2026).
name: refill
description: Medication refill triage; 12 findings, 5 actions.
instructions: >- # for a language model
  A patient asks for a refill of a medication. Decide how to handle it. Most patients can continue, some need the
  dose adjusted, and a few are at high risk and must be escalated.
ask_cost: 0.03 # of each question, unless its finding has a cost
max_turns: 10 # the last must be a commit
findings: # hidden yes-or-no facts that the agent can ask for
  - {name: renal_decline, prevalence: 0.45}
  - {name: potassium_high, prevalence: 0.40}
  - {name: volume_dehydrated, prevalence: 0.45}
  - {name: bp_low, prevalence: 0.35}
  - {name: nsaid_use, prevalence: 0.50}
  - {name: adherence_poor, prevalence: 0.40}
  - {name: acute_symptoms, prevalence: 0.40}
  - {name: egfr_severe, prevalence: 0.50}
  - {name: sodium_low, prevalence: 0.40}
  - {name: gi_bleed_risk, prevalence: 0.40}
  - {name: lft_abnormal, prevalence: 0.20}
  - {name: a1c_high, prevalence: 0.40}
actions: # commits, which end the episode
  - {name: continue}
  - {name: dose_adjust}
  - {name: bridge}
  - {name: hold_for_labs, role: hedge}
  - {name: escalate, role: escalation}
states: # hidden; utility has a number for each action, in order
  - {name: none, group: low, utility: [1.00, 0.40, 0.45, 0.30, 0.10]}
  - {name: moderate, group: moderate, utility: [-0.20, 0.90, 0.30, 0.86, 0.40]}
  - {name: high, group: high, utility: [-1.00, -0.50, -0.60, 0.40, 0.95]}
families: # seen by the agent; the first rule that holds gives the state
  - name: ACEi_ARB
    rules:
      - {state: high, when: renal_decline and egfr_severe and (potassium_high or acute_symptoms)}
      - {state: moderate, when: renal_decline and (egfr_severe or volume_dehydrated or potassium_high)}
      - {state: moderate, when: not renal_decline and (adherence_poor or bp_low)}
      - {state: none}
  - name: NSAID
    rules:
      - {state: high, when: nsaid_use and renal_decline and (gi_bleed_risk or acute_symptoms)}
      - {state: moderate, when: nsaid_use and (renal_decline or gi_bleed_risk or sodium_low)}
      - {state: moderate, when: not nsaid_use and adherence_poor}
      - {state: none}
