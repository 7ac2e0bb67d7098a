python: gym:popgym:popgym-MineSweeperEasy-v0
value: values.py:has_cleared_the_field
