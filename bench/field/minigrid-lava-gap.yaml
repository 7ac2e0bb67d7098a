python: gym:minigrid:MiniGrid-LavaGapS5-v0
value: values.py:is_paid_at_the_end
action_names: [left, right, forward, pickup, drop, toggle, done]
