python: textarena:TowerOfHanoi-v0
value: values.py:is_paid_in_full
actions: ["[{source} {target}]", "I give up."]
texts: {source: [A, B, C], target: [A, B, C]}
