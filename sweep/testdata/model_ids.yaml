# The same for a language model, which is not loaded.
name: model_ids
env: refill
seeds: 1
policy: {model: some/model}
arms:
  - name: plain
  - name: spelt
    policy:
      moves: choice
      dtype: auto
      lora: {r: 8, target_modules: [all-linear]}
      trust_remote_code: true
      micro_batch_tokens: 64
  - name: choice
    policy:
      revision: abc
      dtype: bfloat16
      lora: {r: 4, alpha: 2.5, target_modules: [v, q]}
      labels: [a, b, c, d, e, f, g, h, i, j, k, l, m, o, p, q, r]
  - name: text
    policy: {moves: text, trl: {max_completion_length: 9, chat_template_kwargs: {enable_thinking: false}}}
