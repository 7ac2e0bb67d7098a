python: gem:game:TowerofHanoi-v0-easy
value: values.py:is_congratulated
actions: ['\boxed{{source} {target}}', I give up.]
texts: {source: [A, B, C], target: [A, B, C]}
