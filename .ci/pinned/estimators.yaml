# Every estimator, and the settings that may follow a schedule.
name: estimators
env: [refill, disaster]
seeds: 2
policy: {hidden: [16]}
train: {updates: 12, cases: 8}
eval: {every: 6, cases: 8, samples: 2, episodes: 2}
arms:
  - {name: each, sweep: {train.estimator: [rloo, reinforce_plus_plus, gigpo, gae]}, train: {gamma: 0.9}}
  - {name: gdpo, train: {multi_objective_aggregation: normalize_then_sum}, reward: {turn_penalty: {turns: 2}}}
  - {name: filtered, train: {filter_groups: true, lr_scheduler_type: cosine, warmup_steps: 0.2}}
  - {name: sequence, train: {importance_sampling_level: sequence, num_iterations: 2, loss_type: cispo}}
  - name: fading
    train: {beta: {from: 0.1, to: 0}, temperature: {from: 1.5, to: 1, over: 0.5}, entropy_coef: {from: 0.1, to: 0}}
    reward: {turn_penalty: {turns: 2, weight: {from: 0.3, to: 0}}}
