// The slopes of the loss in the log probabilities. It mirrors the Go package loss.
#pragma once
#include "schedule.cuh"

constexpr double SAPO_POSITIVE = 1, SAPO_NEGATIVE = 1.05;

// count_learnt returns how many of the episodes the loss takes in.
__device__ inline int count_learnt(int count) {
  if (!job.settings.screens && !job.settings.drop_zero_std) return count;
  double kept = 0;
  EACH(e, count) kept += episodes()[e].learnt;
  return int(block_sum(kept));
}

// weigh_steps sets each episode's weight in the loss, given how many it takes in. It returns the number of steps in it.
__device__ inline double weigh_steps(int count, int kept, Stage learnt) {
  double steps = 0;
  EACH(e, count) steps += episodes()[e].learnt * Turns(e, learnt).count();
  steps = block_sum(steps);
  int type = job.settings.loss_type;
  bool over_episodes = type == LOSS_GRPO || type == LOSS_SAPO;
  EACH(e, count) {
    double divisor = over_episodes ? Turns(e, learnt).count() * kept : type == LOSS_DR_GRPO ? kept * launch.env.max_turns : steps;
    episodes()[e].weight = 1 / divisor;
  }
  return steps;
}

__device__ __noinline__ double surrogate_slope_off_policy(double ratio, double advantage) {
  const Settings& s = job.settings;
  if (s.loss_type == LOSS_CISPO) return -fmin(ratio, s.epsilon_high) * advantage;
  if (s.loss_type == LOSS_SAPO) {
    double gate = 1 / (1 + exp(-(advantage > 0 ? SAPO_POSITIVE : SAPO_NEGATIVE) * (ratio - 1)));
    return -advantage * 4 * gate * (1 - gate) * ratio;
  }
  double clipped = fmin(fmax(ratio, 1 - s.epsilon_low), 1 + s.epsilon_high);
  return clipped * advantage < ratio * advantage ? 0 : -ratio * advantage;
}

// At a ratio of 1, every surrogate has the same slope.
__device__ inline double surrogate_slope(double log_ratio, double advantage) {
  return log_ratio == 0 ? -advantage : surrogate_slope_off_policy(exp(log_ratio), advantage);
}

// kl_slope takes d = log reference - log policy, and exp(d).
__device__ inline double kl_slope(double d, double exp_d, double log_ratio) {
  return job.settings.correct_kl ? -exp(log_ratio) * d : 1 - exp_d;
}

// row_turns counts the learnt turns on each row of a tile, for the entropy bonus.
__shared__ int row_turns[MAX_TILE_ROWS];

// add_entropy_slopes adds the bonus on a tile, and clears its counts. The entropy's gradient is
// that of the log probabilities of all the actions, each weighted by -p log p.
__device__ __noinline__ void add_entropy_slopes(int rows, const Slopes& slopes, double per_turn) {
  __syncthreads();
  int cols = last_layer().cols;
  EACH(task, rows * cols) {
    int row = task / cols, action = task % cols;
    float log_prob = log_probs(row)[action];
    slopes.add(row, action, per_turn * row_turns[row] * (expf(log_prob) * log_prob));
  }
  __syncthreads();
  EACH(row, MAX_TILE_ROWS) row_turns[row] = 0;
}
