python: textarena:Bandit-v0
value: values.py:names_the_best_button
actions: ["[{button}]", "I give up."]
texts: {button: [red, blue, green, yellow, purple]}
