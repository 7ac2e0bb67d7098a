python: gym:popgym:popgym-RepeatPreviousEasy-v0
value: return
