// The sampled evaluation. It mirrors experiments/evaluate.go and oracles/metrics.go.
#pragma once
#include "schedule.cuh"

// is_correct reports whether no commit is worth more on a case.
__device__ inline bool is_correct(const Case& c, int commit) {
  for (int other = 0; other < launch.env.commits; other++) {
    if (worth(c, other) > worth(c, commit)) return false;
  }
  return true;
}

// count_episode tallies episode e beside the oracle's on the same case, and returns
// the oracle's value. It adds the episode's questions to a cost.
__device__ inline double count_episode(int e, Tally* tally, double& cost) {
  const Environment& env = launch.env;
  Episode& episode = episodes()[e];
  Case c = case_of(episode);

  double ideal = 0;
  int ideal_action;
  Cursor best(env.oracle, c);
  do {
    ideal_action = oracle_action(best.row());
    ideal += worth(c, ideal_action);
    best.follow(ideal_action);
  } while (is_question(ideal_action));

  double value = 0;
  bool over_gathered = false;
  Cursor oracle(env.oracle, c);
  replay(e, [&](int action) {
    bool oracle_asks = is_question(oracle_action(oracle.row()));
    value += worth(c, action);
    if (is_question(action)) {
      cost -= worth(c, action);
      over_gathered |= !oracle_asks;
      return oracle.follow(action);
    }
    if (is_correct(c, action)) atomicAdd(&tally->correct, 1);
    if (oracle_asks) atomicAdd(&tally->premature, 1);
    if ((env.hedges & bit(action)) && !(env.hedges & bit(ideal_action))) atomicAdd(&tally->hedged, 1);
    if (is_unsupported(oracle.row(), action)) atomicAdd(&tally->unsupported, 1);
  });
  episode.reward = value, episode.graded = value >= ideal - job.settings.tolerance - 1e-9;
  if (episode.graded) atomicAdd(&tally->graded, 1);
  if (over_gathered) atomicAdd(&tally->over_gathered, 1);
  atomicAdd(tally->by_asks + __popcll(episode.view.asked), 1);
  return ideal;
}

// evaluate_group fills a tally that is all zeros.
__device__ __noinline__ void evaluate_group(int update, int group, Tally* tally) {
  const Settings& s = job.settings;
  int samples = s.eval_samples, chunk = launch.layout.max_episodes / samples;
  double value = 0, oracle_value = 0, squares = 0, cost = 0;
  for (int first = 0; first < s.eval_cases; first += chunk) {
    int cases = min(chunk, s.eval_cases - first);
    EACH(e, cases * samples) {
      int number = (first + e / samples) * GROUP_ALL + group;
      begin_episode(e, draw_case(group, {STREAM_EVAL_CASES, 0, number, 0}), first_stage_after(update), number, e % samples);
    }
    play(launch.layout.weights, cases * samples, STREAM_EVAL_ACTIONS, update, 1, false);
    EACH(e, cases * samples) oracle_value += count_episode(e, tally, cost);
    __syncthreads();
    EACH(i, cases) {
      double total = 0;
      int supported = 0;
      for (int e = i * samples; e < (i + 1) * samples; e++) total += episodes()[e].reward, supported |= episodes()[e].graded;
      value += total, squares += total / samples * total / samples;
      if (supported) atomicAdd(&tally->supported, samples);
    }
  }
  value = block_sum(value), oracle_value = block_sum(oracle_value), squares = block_sum(squares), cost = block_sum(cost);
  if (threadIdx.x == 0) tally->value = value, tally->oracle_value = oracle_value, tally->squares = squares, tally->cost = cost;
}

// evaluate also keeps the weights, whose greedy tree the host walks.
__device__ inline void evaluate(int update) {
  int64_t index = (int64_t(update) + job.settings.eval_every - 1) / job.settings.eval_every;
  copy_weights(job.checkpoints + index * launch.net.size, near<float>(launch.layout.weights));
  for (int g = 0; g < launch.env.group_count; g++) {
    int group = launch.env.groups[g];
    evaluate_group(update, group, job.tallies + index * GROUP_ALL + group);
  }
}
