python: textarena:FrozenLake-v0
value: values.py:is_paid_in_full
actions: ["[up]", "[down]", "[left]", "[right]", "I give up."]
