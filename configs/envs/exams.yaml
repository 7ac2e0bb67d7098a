# Choosing examinations, after the rules of DiagAgent (arXiv 2510.24654). The conditions are those of
# `emergency`. They are synthetic and model-written: no figure here is a clinical estimate.
name: exams
description: The same ten conditions, with every examination priced and a reference work-up for each.
instructions: >- # for a language model
  Find the patient's condition, choosing one examination at a time. Each has a price, and may mislead.
reply_format: sentences
ask_cost: 0.01 # of an examination at the bedside
max_turns: 13 # twelve, and one more on which turn_penalty is incurred
findings:
  - {name: fever, prevalence: 0.12, given: {pneumonia: 0.8, appendicitis: 0.6, uti: 0.5}}
  - {name: cough, prevalence: 0.15, given: {pneumonia: 0.85, asthma_attack: 0.6}}
  - {name: wheeze, prevalence: 0.1, given: {asthma_attack: 0.85, pneumonia: 0.25}}
  - {name: arm_pain, prevalence: 0.15, given: {heart_attack: 0.65}}
  - {name: vomiting, prevalence: 0.15, given: {appendicitis: 0.7, diabetes_crisis: 0.55, migraine: 0.5, dehydration: 0.5}}
  - {name: painful_urination, prevalence: 0.1, given: {uti: 0.8}}
  - {name: thirst, prevalence: 0.15, given: {diabetes_crisis: 0.85, dehydration: 0.8}}
  - {name: light_sensitivity, prevalence: 0.1, given: {migraine: 0.8}}
  - {name: pallor, prevalence: 0.2, given: {anemia: 0.75}}
  - {name: glucose, cost: 0.03, prevalence: 0.05, given: {diabetes_crisis: 0.97}}
  - {name: urinalysis, cost: 0.03, prevalence: 0.08, given: {uti: 0.92}}
  - {name: ecg, cost: 0.06, prevalence: 0.04, given: {heart_attack: 0.92}}
  - {name: blood_count, cost: 0.06, prevalence: 0.06, given: {anemia: 0.96}}
  - {name: chest_xray, cost: 0.09, prevalence: 0.04, given: {pneumonia: 0.92}}
  - {name: ct_abdomen, cost: 0.15, prevalence: 0.02, given: {appendicitis: 0.96}}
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
states: # a right diagnosis is worth 1; like real records, references include routine tests that decide nothing
  - {name: pneumonia, group: moderate, utility: [1, 0, 0, 0, 0, 0, 0, 0, 0, 0], reference: [fever, cough, blood_count, chest_xray]}
  - {name: appendicitis, group: high, utility: [0, 1, 0, 0, 0, 0, 0, 0, 0, 0], reference: [fever, vomiting, blood_count, urinalysis, ct_abdomen]}
  - {name: migraine, group: low, utility: [0, 0, 1, 0, 0, 0, 0, 0, 0, 0], reference: [light_sensitivity, vomiting, blood_count]}
  - {name: diabetes_crisis, group: high, utility: [0, 0, 0, 1, 0, 0, 0, 0, 0, 0], reference: [thirst, vomiting, blood_count, glucose]}
  - {name: heart_attack, group: high, utility: [0, 0, 0, 0, 1, 0, 0, 0, 0, 0], reference: [arm_pain, blood_count, ecg, chest_xray]}
  - {name: anemia, group: low, utility: [0, 0, 0, 0, 0, 1, 0, 0, 0, 0], reference: [pallor, blood_count]}
  - {name: uti, group: low, utility: [0, 0, 0, 0, 0, 0, 1, 0, 0, 0], reference: [painful_urination, fever, blood_count, urinalysis]}
  - {name: asthma_attack, group: moderate, utility: [0, 0, 0, 0, 0, 0, 0, 1, 0, 0], reference: [wheeze, cough, chest_xray]}
  - {name: dehydration, group: moderate, utility: [0, 0, 0, 0, 0, 0, 0, 0, 1, 0], reference: [thirst, vomiting, blood_count, glucose]}
  - {name: anxiety_attack, group: low, utility: [0, 0, 0, 0, 0, 0, 0, 0, 0, 1], reference: [arm_pain, wheeze, ecg]}
families:
  - {name: chest_pain, text: chest pain and shortness of breath, prior: {pneumonia: 0.3, heart_attack: 0.15, asthma_attack: 0.25, anxiety_attack: 0.3}}
  - {name: abdominal_pain, prior: {appendicitis: 0.25, diabetes_crisis: 0.15, uti: 0.6}}
  - {name: dizziness, text: headache and dizziness, prior: {migraine: 0.35, diabetes_crisis: 0.1, anemia: 0.25, dehydration: 0.3}}
