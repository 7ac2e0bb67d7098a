python: gem:game:Mastermind-v0-easy
value: values.py:is_congratulated
actions: ['\boxed{{first} {second}}', I give up.]
texts: {first: {from: 1, to: 6}, second: {from: 1, to: 6}}
