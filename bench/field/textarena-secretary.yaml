python: textarena:Secretary-v0
value: values.py:is_paid_in_full
actions: ["[accept]", "[continue]", "I give up."]
