// Advantages. It mirrors the Go package estimator, but for gae and gigpo.
#pragma once
#include "schedule.cuh"

constexpr double DEVIATION_FLOOR = 1e-4, VARIANCE_FLOOR = 1e-8, EQUAL_RANGE = 1e-9;

// by_turn is true for the estimators that give each turn an advantage of its own.
__device__ inline bool by_turn() {
  return job.settings.estimator == ESTIMATOR_REINFORCE || job.settings.estimator == ESTIMATOR_REINFORCE_BASELINE;
}

// turn_figure is first a turn's reward, and then its advantage.
__device__ inline double& turn_figure(int step, int e) { return far<double>(launch.layout.returns)[decision_index(step, e)]; }

__device__ inline double advantage_of(int step, int e) { return by_turn() ? turn_figure(step, e) : episodes()[e].advantage; }

// Spread describes one field of the episodes of a group.
struct Spread {
  double mean = 0, deviation = 0;
  bool equal;

  __device__ Spread(const Episode* group, double Episode::*field) {
    int size = job.settings.generations;
    double squares = 0, low = INFINITY, high = -INFINITY;
    for (int g = 0; g < size; g++) mean += group[g].*field, low = fmin(low, group[g].*field), high = fmax(high, group[g].*field);
    mean /= size;
    for (int g = 0; g < size; g++) squares += (group[g].*field - mean) * (group[g].*field - mean);
    equal = high - low < EQUAL_RANGE;
    if (!equal) deviation = sqrt(squares / (size - 1));
  }
};

// batch_deviation is the sample deviation of one field of all the episodes.
__device__ inline double batch_deviation(int count, double mean, double Episode::*field) {
  double squares = 0;
  EACH(e, count) squares += (episodes()[e].*field - mean) * (episodes()[e].*field - mean);
  return sqrt(block_sum(squares) / (count - 1));
}

// add_standardised_term is GDPO's first step, for the term whose payments are in the tallies.
__device__ __noinline__ void add_standardised_term(double weight) {
  const Settings& s = job.settings;
  EACH(i, s.cases) {
    Episode* group = episodes() + i * s.generations;
    Spread spread(group, &Episode::tally);
    for (int g = 0; g < s.generations && !spread.equal; g++) {
      group[g].advantage += weight * (group[g].tally - spread.mean) / (spread.deviation + DEVIATION_FLOOR);
    }
  }
  __syncthreads();
}

// compare_within_groups sets each episode's advantage, and notes the rewards' spread.
__device__ inline void compare_within_groups(int count, Stats* stats) {
  const Settings& s = job.settings;
  double total = 0, deviations = 0, equal = 0;
  EACH(e, count) total += episodes()[e].reward;
  double batch_mean = block_sum(total) / count;

  bool scales = s.estimator == ESTIMATOR_GRPO && !s.by_term;
  double divisor = s.estimator == ESTIMATOR_RLOO ? double(s.generations - 1) / s.generations : 1;
  if (scales && s.scaling == SCALE_BATCH) divisor = batch_deviation(count, batch_mean, &Episode::reward) + DEVIATION_FLOOR;
  if (s.by_term) divisor = batch_deviation(count, 0, &Episode::advantage) + DEVIATION_FLOOR;

  EACH(i, s.cases) {
    Episode* group = episodes() + i * s.generations;
    Spread spread(group, &Episode::reward);
    if (scales && s.scaling == SCALE_GROUP) divisor = spread.deviation + DEVIATION_FLOOR;
    for (int g = 0; g < s.generations; g++) {
      double centred = s.by_term ? group[g].advantage : spread.equal ? 0 : group[g].reward - spread.mean;
      group[g].advantage = centred / divisor;
      if (s.drop_zero_std && spread.equal) group[g].learnt = 0;
    }
    deviations += spread.deviation, equal += spread.equal;
  }
  deviations = block_sum(deviations), equal = block_sum(equal);
  if (threadIdx.x == 0) stats->reward = batch_mean, stats->reward_std = deviations / s.cases, stats->equal_share = equal / s.cases;
}

// each_turn calls visit with the figure of each of this thread's turns.
template <class Visit>
__device__ void each_turn(int count, Stage learnt, Visit visit) {
  EACH(e, count) {
    Turns turns(e, learnt);
    for (int step = turns.first; step < turns.end; step++) visit(turn_figure(step, e));
  }
}

// whiten_turns gives each turn its discounted return or, with a baseline, its episode's
// advantage, and whitens those over the batch. It returns the largest of this thread's.
__device__ __noinline__ double whiten_turns(int count, Stage learnt) {
  const Settings& s = job.settings;
  EACH(e, count) {
    Turns turns(e, learnt);
    double later = 0;
    for (int step = turns.end - 1; step >= turns.first; step--) {
      later = turn_figure(step, e) + s.gamma * later;
      turn_figure(step, e) = s.estimator == ESTIMATOR_REINFORCE ? later : episodes()[e].advantage;
    }
  }
  double turns = 0, total = 0, squares = 0, largest = 0;
  each_turn(count, learnt, [&](double figure) { turns++, total += figure; });
  turns = block_sum(turns);
  double mean = block_sum(total) / turns;
  each_turn(count, learnt, [&](double figure) { squares += (figure - mean) * (figure - mean); });
  double variance = block_sum(squares) / (turns - 1);
  double scale = variance < EQUAL_RANGE * EQUAL_RANGE ? 0 : 1 / sqrt(variance + VARIANCE_FLOOR);
  each_turn(count, learnt, [&](double& figure) { figure = (figure - mean) * scale, largest = fmax(largest, fabs(figure)); });
  return largest;
}

// estimate sets the advantages, and returns the largest one's size.
__device__ inline double estimate(int count, Stage learnt, Stats* stats) {
  compare_within_groups(count, stats);
  double largest = 0;
  if (by_turn()) largest = whiten_turns(count, learnt);
  else EACH(e, count) largest = fmax(largest, fabs(episodes()[e].advantage));
  return over_block<Max>(largest);
}
