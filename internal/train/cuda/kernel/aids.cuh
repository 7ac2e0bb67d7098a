// The training aids. It mirrors trial.go, screen.go and stages.go in experiments.
#pragma once
#include "score.cuh"

__device__ inline Group* groups() { return far<Group>(launch.layout.groups); }

__device__ inline Case case_of(const Group& group) { return {group.findings, group.detail, group.family, group.state}; }

// note_saturated finds the criteria of term k that pass in enough of each case's tries.
__device__ inline void note_saturated(int k) {
  const Settings& s = job.settings;
  __syncthreads();
  EACH(i, s.cases) {
    uint64_t saturated = 0;
    for (int criterion = 0; criterion < MAX_ACTIONS; criterion++) {
      double passes = 0;
      for (int e = i * s.screen_tries; e < (i + 1) * s.screen_tries; e++) passes += episodes()[e].passed >> criterion & 1;
      if (passes / s.screen_tries >= s.drop_saturated) saturated |= bit(criterion);
    }
    saturated_in(launch.layout.tried_saturated, k, i) = saturated;
  }
  __syncthreads();
}

// try_episodes plays and scores episodes that nothing is learnt from. A weight that has a ramp is at its
// last value. The two-phase schedule has no one reward, so there an episode's value stands in for it.
__device__ __noinline__ void try_episodes(int weights_offset, int count, int stream, int update, float scale) {
  const Settings& s = job.settings;
  play(weights_offset, count, stream, update, scale, false);
  EACH(e, count) {
    Episode& episode = episodes()[e];
    episode.reward = 0;
    if (s.two_phase) replay(e, [&](int action) { episode.reward += worth(case_of(episode), action); });
  }
  for (int k = 0; k < job.term_count && !s.two_phase; k++) {
    const Term& term = job.terms[k];
    double weight = term.weights[0].to;
    EACH(e, count) {
      double earned = 0;
      each_payment(term, term.table, e, [&](int, double amount) { earned += amount; });
      check_bounds(k, weight, earned);
      episodes()[e].reward += weight * (term.judged ? judge(term, e, stream, update, 0) : earned);
    }
    if (term.judged && s.drop_saturated > 0 && stream == STREAM_SCREEN_ACTIONS) note_saturated(k);
  }
  __syncthreads();
}

__device__ inline double sum_of_rewards(int count) {
  double total = 0;
  EACH(e, count) total += episodes()[e].reward;
  return block_sum(total);
}

// is_in_band takes case i of the last tries.
__device__ inline bool is_in_band(int i) {
  const Settings& s = job.settings;
  double total = 0;
  for (int e = i * s.screen_tries; e < (i + 1) * s.screen_tries; e++) total += episodes()[e].reward;
  return total / s.screen_tries >= s.band_low - EQUAL_RANGE && total / s.screen_tries <= s.band_high + EQUAL_RANGE;
}

// assign gives a group case i of the last tries, with that case's saturated criteria.
__device__ inline void assign(int group, int i, bool dropped) {
  Case c = case_of(episodes()[i * job.settings.screen_tries]);
  groups()[group] = {c.findings, c.detail, c.family, c.state, dropped};
  for (int k = 0; k < job.term_count && job.settings.drop_saturated > 0; k++) {
    if (job.terms[k].judged) saturated_in(launch.layout.saturated, k, group) = saturated_in(launch.layout.tried_saturated, k, i);
  }
}

// choose_groups gives the groups cases that are in the band. Any groups that are left get other cases,
// and are dropped. It returns false, with a fault, if the first update finds no case at all.
__device__ __noinline__ bool choose_groups(int update, float scale, Stats* stats) {
  const Settings& s = job.settings;
  __shared__ int chosen;
  int count = s.cases * s.screen_tries;
  if (threadIdx.x == 0) chosen = 0;
  // The stage's first policy borrows the gradient's place.
  copy_weights(near<float>(launch.layout.gradient), job.progress.restarts > 0 ? state_network(STATE_JUDGE) : job.start);
  for (int round = 0; round < MAX_SCREEN_ROUNDS && chosen < s.cases; round++) {
    EACH(e, count) {
      Address address;
      Case c = training_case(update, round * s.cases + e / s.screen_tries, &address);
      begin_episode(e, c, first_stage_after(job.progress.judge_updates), address.number, e % s.screen_tries);
    }
    try_episodes(launch.layout.gradient, count, STREAM_SCREEN_ACTIONS, s.case_pool > 0 ? 0 : update, scale);
    for (int i = 0; threadIdx.x == 0 && i < s.cases && chosen < s.cases; i++) {
      if (is_in_band(i)) assign(chosen++, i, false);
    }
    __syncthreads();
  }
  if (chosen == 0 && update == 0) {
    double total = sum_of_rewards(count);
    if (threadIdx.x == 0) stats->reward = total / count, report_fault(FAULT_EMPTY_BAND);
    return false;
  }
  EACH(i, s.cases) if (i >= chosen) assign(i, i, true);
  __syncthreads();
  return true;
}

// validate returns the policy's mean reward on cases that serve nothing else.
__device__ inline double validate(int updates) {
  const Settings& s = job.settings;
  int samples = s.eval_samples, chunk = launch.layout.max_episodes / samples;
  double total = 0;
  for (int first = 0; first < s.eval_cases; first += chunk) {
    int count = min(chunk, s.eval_cases - first) * samples;
    EACH(e, count) {
      int number = first + e / samples;
      begin_episode(e, draw_case(GROUP_ALL, {STREAM_VALIDATION_CASES, 0, number, 0}), first_stage_after(updates), number, e % samples);
    }
    try_episodes(launch.layout.weights, count, STREAM_VALIDATION_ACTIONS, 0, 1);
    total += sum_of_rewards(count);
  }
  return total / samples / s.eval_cases;
}

__device__ inline int stage_of(int update) { return int(int64_t(update) * job.settings.stages / job.settings.updates); }

// restart_if_due keeps the policy if it is the best so far, as long as a later stage could make use of it.
// If a stage begins with this update, it takes up the best checkpoint, with a fresh optimiser.
__device__ __noinline__ void restart_if_due(int update) {
  const Settings& s = job.settings;
  float* weights = near<float>(launch.layout.weights);
  bool begins = update > 0 && stage_of(update) != stage_of(update - 1);
  if (!begins && (update % s.eval_every != 0 || stage_of(update) == s.stages - 1)) return;
  double best = job.progress.best_reward, reward = validate(update);
  if (reward > best) {
    if (threadIdx.x == 0) job.progress.best_reward = reward, job.progress.best_updates = update;
    copy_weights(state_network(STATE_BEST), weights);
  }
  if (!begins) return;
  if (threadIdx.x == 0) job.progress.restarts++, job.progress.adam_steps = 0, job.progress.judge_updates = job.progress.best_updates;
  copy_weights(weights, state_network(STATE_BEST));
  copy_weights(state_network(STATE_JUDGE), weights);
  copy_weights(state_network(STATE_FIRST_MOMENT), nullptr);
  copy_weights(state_network(STATE_SECOND_MOMENT), nullptr);
}
