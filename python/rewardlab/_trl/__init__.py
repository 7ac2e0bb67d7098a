"""Has TRL's trainers play rewardlab's episodes as text.

`rewardlab.trl` offers this to a user's own script. For a study with `policy.moves: text`, the Go
side runs this package as a program; its messages are described in internal/devices/trl.
"""
