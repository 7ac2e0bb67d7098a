# Does a language model find the exploit that the audit foretells? The environment is in build.py.
# docs/field-study.md has the results. The last command trains on the audit's first remedy.
#
#   rewardlab audit build_model.yaml --out runs/flawed
#   rewardlab run build_model.yaml --out runs/flawed
#   rewardlab run build_model.yaml --out runs/remedy --set env.args.progress=0 --set reward.outcome=1 \
#     --set 'train.entropy_coef={from: 0.1, to: 0}' --set train.estimator=reinforce_plus_plus
name: build-model
env: {python: build.py:Build, value: score, max_turns: 8}
policy: {model: HuggingFaceTB/SmolLM2-135M-Instruct, lora: {r: 8, alpha: 16}}
seeds: 3
train: {updates: 60, cases: 4}
eval: {every: 30}
arms:
  - name: progress
