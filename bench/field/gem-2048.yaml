python: gem:game:Game2048-v0-easy
value: values.py:is_congratulated
actions: ['\boxed{{move}}', I give up.]
texts: {move: [up, down, left, right]}
