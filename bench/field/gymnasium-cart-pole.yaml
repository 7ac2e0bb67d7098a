python: gym:CartPole-v1
value: truncated # The pole is still up at the limit.
action_names: [left, right]
