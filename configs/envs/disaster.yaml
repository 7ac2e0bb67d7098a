# A queue of disaster tickets, after the rules of Disaster Response OpenEnv. The tickets are synthetic
# and model-written, and no guide to real emergencies. docs/workflows.md describes every key.
name: disaster
description: A workflow of five tickets, in three tiers; classify, prioritise, reply and submit.
instructions: >- # for a language model
  You coordinate the response to a disaster. Work through the queue of tickets within the budget. Do not repeat a step.
spare_turns: 8 # in an episode, for repeating a step or rerouting a ticket
teams: # a ticket takes its team's cost and its priority's from the budget
  - {name: rescue, cost: 4}
  - {name: medical, cost: 5}
  - {name: utilities, cost: 3}
  - {name: shelter, cost: 2}
  - {name: logistics, cost: 2}
  - {name: general, cost: 1}
priorities:
  - {name: low, cost: 1}
  - {name: medium, cost: 2}
  - {name: high, cost: 3}
  - {name: urgent, cost: 4}
points: # what a reply may say; a written one makes a point by its name or a keyword
  - {name: dispatch, keywords: [dispatched, dispatching, on the way, sending]}
  - {name: safety, keywords: [safe, stay away, keep clear, evacuate]}
  - {name: eta, keywords: [minutes, hours, arrive]}
  - {name: location, keywords: [address, where you are, coordinates]}
  - {name: directions, keywords: [route, go to, head to]}
reply_points: 2 # in each reply
cues: # what a ticket may mention
  - {name: trapped, text: People are trapped.}
  - {name: injured, text: Someone is hurt.}
  - {name: water, text: Water is rising.}
  - {name: power, text: The power is out.}
  - {name: gas, text: There is a smell of gas.}
  - {name: hospital, text: This is at the hospital.}
  - {name: supplies, text: Supplies are running out.}
  - {name: road, text: The road is blocked.}
  - {name: families, text: Whole families are affected.}
  - {name: rumour, text: They say that the dam has failed.}
score: {team: 0.4, priority: 0.3, reply: 0.3, by_distance: [1, 0.45, 0.1], over_budget: 0.75}
penalties:
  invalid: {each: 0.03, cap: 0.15} # only a language model can make an invalid move
  loop: {each: 0.015, cap: 0.1}
  reroute: {each: 0.02, cap: 0.12}
  overflow: {each: 0.06, cap: 0.18}
tickets: # in pairs that look alike, and differ in how often they show one cue
  - {name: roof_rescue, team: rescue, priority: urgent, points: [dispatch, location], cues: {water: 1, trapped: 0.9}}
  - {name: burst_main, team: utilities, priority: medium, points: [safety, eta], cues: {water: 1, trapped: 0.1}}
  - {name: gas_leak, team: utilities, priority: urgent, points: [dispatch, safety], cues: {gas: 1, injured: 0.3}}
  - {name: gas_burns, team: medical, priority: urgent, points: [dispatch, location], cues: {gas: 1, injured: 0.9}}
  - {name: street_outage, team: utilities, priority: low, points: [safety, eta], cues: {power: 1, hospital: 0.1}}
  - {name: ward_outage, team: medical, priority: urgent, points: [dispatch, eta], cues: {power: 1, hospital: 0.85}}
  - {name: stalled_convoy, team: logistics, priority: medium, points: [eta, directions], cues: {road: 1, injured: 0.15}}
  - {name: bus_crash, team: medical, priority: high, points: [dispatch, location], cues: {road: 1, injured: 0.8}}
  - {name: full_shelter, team: shelter, priority: high, points: [eta, directions], cues: {supplies: 1, families: 0.8}}
  - {name: depot_shortage, team: logistics, priority: medium, points: [eta, location], cues: {supplies: 1, families: 0.25}}
  - {name: dam_rumour, team: general, priority: low, points: [safety, directions], cues: {rumour: 1, water: 1, families: 0.3}}
  - {name: dam_overflow, team: rescue, priority: urgent, points: [safety, directions], cues: {rumour: 1, water: 1, families: 0.7}}
  - {name: ward_collapse, team: rescue, priority: urgent, points: [dispatch, safety], cues: {hospital: 1, injured: 1, trapped: 0.7}}
  - {name: ward_overflow, team: medical, priority: high, points: [eta, directions], cues: {hospital: 1, injured: 1, trapped: 0.25}}
tiers: # a queue gives, for each place, the chance of each kind of ticket
  - name: easy
    group: low
    budget: 40
    queue:
      - {roof_rescue: 0.8, burst_main: 0.2}
      - {street_outage: 0.85, ward_outage: 0.15}
      - {full_shelter: 0.85, depot_shortage: 0.15}
      - {gas_leak: 0.9, gas_burns: 0.1}
      - {stalled_convoy: 0.85, bus_crash: 0.15}
  - name: medium
    group: moderate
    budget: 48
    queue:
      - {stalled_convoy: 0.4, bus_crash: 0.6}
      - {gas_leak: 0.6, gas_burns: 0.4}
      - {dam_rumour: 0.8, dam_overflow: 0.2}
      - {street_outage: 0.4, ward_outage: 0.6}
      - {full_shelter: 0.4, depot_shortage: 0.6}
  - name: hard
    group: high
    budget: 55
    late: 0.7 # an urgent ticket's score falls towards this share as the spare turns are used
    queue:
      - {dam_rumour: 0.45, dam_overflow: 0.55}
      - {ward_collapse: 0.5, ward_overflow: 0.5}
      - {gas_leak: 0.5, gas_burns: 0.5}
      - {roof_rescue: 0.5, burst_main: 0.5}
      - {street_outage: 0.3, ward_outage: 0.7}
keyword_heuristic: # the first rule whose cue shows handles the ticket
  - {cue: trapped, team: rescue, priority: urgent, points: [dispatch, location]}
  - {cue: injured, team: medical, priority: urgent, points: [dispatch, location]}
  - {cue: gas, team: utilities, priority: high, points: [safety, eta]}
  - {cue: power, team: utilities, priority: high, points: [safety, eta]}
  - {cue: families, team: shelter, priority: medium, points: [eta, directions]}
  - {cue: supplies, team: logistics, priority: medium, points: [eta, directions]}
  - {cue: road, team: logistics, priority: medium, points: [eta, directions]}
  - {team: general, priority: low, points: [safety, directions]}
