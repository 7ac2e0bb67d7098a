python: gym:FrozenLake-v1
value: return
action_names: [left, down, right, up]
