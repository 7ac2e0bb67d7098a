python: gym:CliffWalking-v1
value: terminated # It has reached the goal.
max_turns: 100
action_names: [up, right, down, left]
