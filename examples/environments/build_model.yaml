# Does a language model find the exploit that the audit foretells? The environment is in build.py.
# docs/field-study.md has the commands and the results.
name: build-model
env: {python: build.py:Build, value: score, max_turns: 8}
policy: {model: HuggingFaceTB/SmolLM2-135M-Instruct, lora: {r: 8, alpha: 16}}
seeds: 3
train: {updates: 60, cases: 4}
eval: {every: 30}
arms:
  - name: progress
