# The collapse and its two cures, on a real language model. It takes under an hour on two cores,
# and needs the Python package: pip install ".[models]". See docs/language-models.md.
#
# `rewardlab audit language-model --out runs/language-model --starts` foretells the result.
name: language-model
description: The outcome alone, dense credit and unscaled rewards, on SmolLM2-135M-Instruct.
env: refill
seeds: 4 # too few for a significant test, so the study makes no claim
policy: {model: HuggingFaceTB/SmolLM2-135M-Instruct, lora: {r: 8, alpha: 16}}
start: {teacher: oracle, steps: 30} # so few steps leave a sloppy start, with room to rise and to fall
train: {updates: 80}
eval: {every: 20, cases: 64}

arms:
  - name: outcome
  - name: credit
    reward: {information_gain: 0.1}
  - name: unscaled
    train: {scale_rewards: none}
