python: gym:popgym:popgym-HigherLowerEasy-v0
value: return
