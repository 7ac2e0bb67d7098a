python: gem:game:GuessTheNumber-v0-hard
value: values.py:is_congratulated
actions: ['\boxed{{number}}', I give up.]
texts: {number: {from: 1, to: 50}}
