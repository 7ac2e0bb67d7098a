python: gym:MountainCar-v0
value: terminated # It has reached the flag.
action_names: [left, coast, right]
