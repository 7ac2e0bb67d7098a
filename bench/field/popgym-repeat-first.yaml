python: gym:popgym:popgym-RepeatFirstEasy-v0
value: return
