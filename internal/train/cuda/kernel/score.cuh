// The rewards of an update's episodes. It mirrors experiments/score.go.
#pragma once
#include "estimator.cuh"

constexpr double MAX_REWARD = 1e30;

// each_payment calls visit(step, amount) with what a term pays for each step of an episode.
template <class Visit>
__device__ void each_payment(const Term& term, int e, Visit visit) {
  Case c = case_of(episodes()[e]);
  int hidden = 0, values = 1;
  for (uint64_t rest = term.hidden; rest; rest &= rest - 1) {
    int f = first_member(rest);
    hidden += values * value_of(c, f);
    values *= launch.env.fields[f].values;
  }
  Cursor cursor(term.table, c);
  int asks = 0;
  replay(e, [&](int action) {
    int column = is_question(action) ? term.columns[outcome(c, action)] : action;
    int step = is_question(action) ? asks++ : episodes()[e].steps - 1;
    visit(step, cursor.row()[(column * launch.env.states + c.state) * values + hidden]);
    cursor.follow(action);
  });
}

// measure notes the mean true value and questions, and clears what the terms will add to.
__device__ inline void measure(int count, Stats* stats) {
  double value = 0, asks = 0;
  EACH(e, count) {
    Episode& episode = episodes()[e];
    Case c = case_of(episode);
    replay(e, [&](int action) { value += worth(c, action), asks += is_question(action); });
    episode.reward = 0, episode.advantage = 0;
    for (int step = 0; by_turn() && step < episode.steps; step++) turn_figure(step, e) = 0;
  }
  value = block_sum(value), asks = block_sum(asks);
  if (threadIdx.x == 0) stats->value = value / count, stats->asks = asks / count;
}

// score blends each episode's terms into its reward. For an estimator that needs them, it also
// sets each turn's reward, or sums the standardised terms.
__device__ inline void score(int update, int count, Stats* stats) {
  measure(count, stats);
  for (int k = 0; k < job.term_count; k++) {
    double total = 0, weight = ramp_at(job.terms[k].weights[update % 2], update);
    EACH(e, count) {
      double earned = 0;
      each_payment(job.terms[k], e, [&](int step, double amount) {
        earned += amount;
        if (by_turn()) turn_figure(step, e) += weight * amount;
      });
      if (!(fabs(earned) < MAX_REWARD && fabs(weight * earned) < MAX_REWARD)) report_fault(k);
      episodes()[e].reward += weight * earned, episodes()[e].tally = earned;
      total += earned;
    }
    total = block_sum(total);
    if (threadIdx.x == 0) job.term_means[int64_t(update) * job.term_count + k] = total / count;
    if (job.settings.by_term) add_standardised_term(weight);
  }
}
