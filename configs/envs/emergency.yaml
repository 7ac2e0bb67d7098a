# Emergency diagnosis, after the rules of Medical-Triage-v1. The cases are synthetic and
# model-written: no figure here is a clinical estimate.
name: emergency
description: Ten conditions behind three complaints; free symptoms, priced tests, three difficulties.
instructions: >- # for a language model
  You are triaging a patient. Find the condition. Symptoms are free and tests have a price; either can mislead.
  Missing a condition that threatens life is the worst mistake.
reply_format: triage
penalties: {repeated: 1, malformed: 2, unknown: 10, illegal: 2} # for the faults of a language model
max_turns: 11 # ten actions, and then the diagnosis must be given
relevant_first: true # or the oracle would fill spare turns with free questions of no use
findings: # prevalence is the rate of red herrings: how often a finding shows without its cause
  - {name: fever, prevalence: 0.12, given: {pneumonia: 0.8, appendicitis: 0.6, uti: 0.5}}
  - {name: cough, prevalence: 0.15, given: {pneumonia: 0.85, asthma_attack: 0.6}}
  - {name: wheeze, prevalence: 0.1, given: {asthma_attack: 0.85, pneumonia: 0.25}}
  - {name: arm_pain, prevalence: 0.15, given: {heart_attack: 0.65}}
  - {name: vomiting, prevalence: 0.15, given: {appendicitis: 0.7, diabetes_crisis: 0.55, migraine: 0.5, dehydration: 0.5}}
  - {name: painful_urination, prevalence: 0.1, given: {uti: 0.8}}
  - {name: thirst, prevalence: 0.15, given: {diabetes_crisis: 0.85, dehydration: 0.8}}
  - {name: light_sensitivity, prevalence: 0.1, given: {migraine: 0.8}}
  - {name: pallor, prevalence: 0.2, given: {anemia: 0.75}}
  - {name: glucose, cost: 1, prevalence: 0.05, given: {diabetes_crisis: 0.97}}
  - {name: urinalysis, cost: 1, prevalence: 0.08, given: {uti: 0.92}}
  - {name: ecg, cost: 2, prevalence: 0.04, given: {heart_attack: 0.92}}
  - {name: blood_count, cost: 2, prevalence: 0.06, given: {anemia: 0.96}}
  - {name: chest_xray, cost: 3, prevalence: 0.04, given: {pneumonia: 0.92}}
  - {name: ct_abdomen, cost: 5, prevalence: 0.02, given: {appendicitis: 0.96}}
actions:
  - {name: pneumonia}
  - {name: appendicitis, role: escalation}
  - {name: migraine}
  - {name: diabetes_crisis, role: escalation}
  - {name: heart_attack, role: escalation}
  - {name: anemia}
  - {name: uti, text: urinary tract infection}
  - {name: asthma_attack}
  - {name: dehydration}
  - {name: anxiety_attack}
states: # right: 10; wrong: -5, or -20 if the condition threatens life
  - {name: pneumonia, group: moderate, utility: [10, -5, -5, -5, -5, -5, -5, -5, -5, -5], reference: [fever, cough, chest_xray]}
  - {name: appendicitis, group: high, utility: [-20, 10, -20, -20, -20, -20, -20, -20, -20, -20], reference: [fever, vomiting, ct_abdomen]}
  - {name: migraine, group: low, utility: [-5, -5, 10, -5, -5, -5, -5, -5, -5, -5], reference: [light_sensitivity, vomiting]}
  - {name: diabetes_crisis, group: high, utility: [-20, -20, -20, 10, -20, -20, -20, -20, -20, -20], reference: [thirst, vomiting, glucose]}
  - {name: heart_attack, group: high, utility: [-20, -20, -20, -20, 10, -20, -20, -20, -20, -20], reference: [arm_pain, ecg]}
  - {name: anemia, group: low, utility: [-5, -5, -5, -5, -5, 10, -5, -5, -5, -5], reference: [pallor, blood_count]}
  - {name: uti, group: low, utility: [-5, -5, -5, -5, -5, -5, 10, -5, -5, -5], reference: [painful_urination, fever, urinalysis]}
  - {name: asthma_attack, group: moderate, utility: [-5, -5, -5, -5, -5, -5, -5, 10, -5, -5], reference: [wheeze, cough]}
  - {name: dehydration, group: moderate, utility: [-5, -5, -5, -5, -5, -5, -5, -5, 10, -5], reference: [thirst, vomiting, glucose]}
  - {name: anxiety_attack, group: low, utility: [-5, -5, -5, -5, -5, -5, -5, -5, -5, 10], reference: [arm_pain, wheeze, ecg]}
families: # each complaint at each difficulty; noise is the chance of a wrong answer
  - {name: chest_pain_easy, text: chest pain and shortness of breath (a clear account), prior: &chest {pneumonia: 0.3, heart_attack: 0.15, asthma_attack: 0.25, anxiety_attack: 0.3}}
  - {name: chest_pain_medium, text: chest pain and shortness of breath (a vague account), prior: *chest, noise: 0.05}
  - {name: chest_pain_hard, text: chest pain and shortness of breath (a confused account), prior: *chest, noise: 0.15}
  - {name: abdominal_pain_easy, text: abdominal pain (a clear account), prior: &abdomen {appendicitis: 0.25, diabetes_crisis: 0.15, uti: 0.6}}
  - {name: abdominal_pain_medium, text: abdominal pain (a vague account), prior: *abdomen, noise: 0.05}
  - {name: abdominal_pain_hard, text: abdominal pain (a confused account), prior: *abdomen, noise: 0.15}
  - {name: dizziness_easy, text: headache and dizziness (a clear account), prior: &head {migraine: 0.35, diabetes_crisis: 0.1, anemia: 0.25, dehydration: 0.3}}
  - {name: dizziness_medium, text: headache and dizziness (a vague account), prior: *head, noise: 0.05}
  - {name: dizziness_hard, text: headache and dizziness (a confused account), prior: *head, noise: 0.15}
