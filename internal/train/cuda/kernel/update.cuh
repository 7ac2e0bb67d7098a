// One update: play, score, estimate and learn. It mirrors experiments/run.go and learn.go.
#pragma once
#include "aids.cuh"
#include "loss.cuh"

__device__ inline void begin_groups(int update) {
  const Settings& s = job.settings;
  EACH(e, s.cases * s.generations) {
    int i = e / s.generations;
    Address unused;
    Case c = s.screens ? case_of(groups()[i]) : training_case(update, i, &unused);
    begin_episode(e, c, s.two_phase ? EXPLORING : JOINT, i, e % s.generations);
    if (s.screens && groups()[i].dropped) episodes()[e].learnt = 0;
  }
}

// kept holds a decision's log probability: x under the reference, and y when it was played.
__device__ inline float2& kept(int step, int e) { return far<float2>(launch.layout.log_probs)[decision_index(step, e)]; }

// sum_log_ratios sets each episode's tally, in a pass of its own through the network.
__device__ __noinline__ void sum_log_ratios(int count, float scale, Stage learnt) {
  EACH(e, count) episodes()[e].tally = 0;
  auto add = [&](int step, int e, int row, int action) {
    if (Turns(e, learnt).has(step)) episodes()[e].tally += log_probs(row)[action] - kept(step, e).y;
  };
  revisit(launch.layout.weights, count, scale, add, [](int) {});
}

// learn takes the update's optimiser steps.
__device__ inline void learn(int update, int count, float scale, double largest_advantage, Stats* stats) {
  const Settings& s = job.settings;
  const Layout& layout = launch.layout;
  int learnt_episodes = count_learnt(count), earlier_steps = job.progress.adam_steps;
  if (threadIdx.x == 0) stats->groups = learnt_episodes / s.generations;
  if (learnt_episodes == 0) return;
  Stage learnt = learnt_stage_at(update);
  double beta = ramp_at(s.beta, update), entropy_coef = ramp_at(s.entropy_coef, update);
  Slopes slopes(fmax(fmax(largest_advantage, fmax(beta, entropy_coef)), EQUAL_RANGE));
  double steps = weigh_steps(count, learnt_episodes, learnt);
  EACH(row, MAX_TILE_ROWS) row_turns[row] = 0;

  copy_weights(near<float>(layout.gradient), job.start);  // the reference borrows the gradient's place
  revisit(
      layout.gradient, count, scale, [&](int step, int e, int row, int action) { kept(step, e).x = log_probs(row)[action]; }, [](int) {});

  for (int iteration = 0; iteration < s.iterations; iteration++) {
    bool episode_ratios = s.episode_ratios && iteration > 0;
    if (episode_ratios) sum_log_ratios(count, scale, learnt);
    double kl = 0, entropy = 0;
    auto add_slope = [&](int step, int e, int row, int action) {
      Turns turns(e, learnt);
      const Episode& episode = episodes()[e];
      if (!turns.has(step) || !episode.learnt) return;
      float2& before = kept(step, e);
      float log_prob = log_probs(row)[action];
      if (iteration == 0) before.y = log_prob;
      double log_ratio = log_prob - before.y, d = before.x - log_prob, exp_d = exp(d);
      double surrogate = surrogate_slope(episode_ratios ? episode.tally / turns.count() : log_ratio, advantage_of(step, e));
      slopes.add(row, action, episode.weight * (surrogate + beta * kl_slope(d, exp_d, log_ratio)));
      if (entropy_coef > 0) atomicAdd(row_turns + row, 1);
      kl += exp_d - d - 1, entropy += near<float>(layout.entropy)[row];
    };
    auto finish_tile = [&](int rows) {
      if (entropy_coef > 0) add_entropy_slopes(rows, slopes, entropy_coef / steps);
      backward(rows, slopes, scale);
    };
    copy_weights(near<float>(layout.gradient), nullptr);
    revisit(layout.weights, count, scale, add_slope, finish_tile);
    double rate = learning_rate_at(update * s.iterations + iteration);
    double norm = adam(state_network(STATE_FIRST_MOMENT), rate, earlier_steps + iteration + 1);
    if (iteration == 0) {
      kl = block_sum(kl), entropy = block_sum(entropy);
      if (threadIdx.x == 0) stats->kl = kl / steps, stats->entropy = entropy / steps, stats->grad_norm = norm;
    }
  }
  if (threadIdx.x == 0) job.progress.adam_steps = earlier_steps + s.iterations;
}

__device__ __noinline__ void make_update(int update) {
  const Settings& s = job.settings;
  Stats* stats = job.stats + update;
  int count = s.cases * s.generations;
  Stage learnt = learnt_stage_at(update);

  if (s.stages > 1) restart_if_due(update);
  if (threadIdx.x == 0) stats->temperature = temperature_at(update);
  float scale = float(1 / temperature_at(update));
  if (s.screens && !choose_groups(update, scale, stats)) return;
  begin_groups(update);
  play(launch.layout.weights, count, STREAM_TRAIN_ACTIONS, update, scale, learnt == EXPLOITING);
  score(update, count, stats);
  double largest_advantage = estimate(count, learnt, stats);
  learn(update, count, scale, largest_advantage, stats);
}
