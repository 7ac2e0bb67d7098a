python: textarena:GuessTheNumber-v0
value: values.py:is_paid_in_full
actions: ["[{number}]", "I give up."]
texts: {number: {from: 1, to: 20}}
