// The rewards of an update's episodes. It mirrors experiments/score.go.
#pragma once
#include <string.h>

#include "estimator.cuh"

constexpr double MAX_REWARD = 1e30;

// each_payment calls visit(step, amount) with what one of a term's tables has for each step of an episode.
template <class Visit>
__device__ void each_payment(const Term& term, const Table& table, int e, Visit visit) {
  Case c = case_of(episodes()[e]);
  int hidden = 0, values = 1;
  for (uint64_t rest = term.hidden; rest; rest &= rest - 1) {
    int f = first_member(rest);
    hidden += values * value_of(c, f);
    values *= launch.env.fields[f].values;
  }
  Cursor cursor(table, c);
  int asks = 0;
  replay(e, [&](int action) {
    int column = is_question(action) ? term.columns[outcome(c, action)] : action;
    int step = is_question(action) ? asks++ : episodes()[e].steps - 1;
    visit(step, cursor.row()[(column * launch.env.states + c.state) * values + hidden]);
    cursor.follow(action);
  });
}

__device__ inline double points_of(const Rubric& rubric, uint64_t criteria) {
  double points = 0;
  for (; criteria; criteria &= criteria - 1) points += rubric.points[first_member(criteria)];
  return points;
}

// judge returns the score that a rubric's judge gives an episode, without some saturated criteria. It
// takes the stream and the update of the episode's actions, and notes the criteria that it passed.
__device__ __noinline__ double judge(const Term& term, int e, int stream, int update, uint64_t saturated) {
  const Rubric& rubric = term.rubric;
  Episode& episode = episodes()[e];
  uint64_t applies = rubric.applies[episode.view.family * launch.env.states + episode.state], met = 0;
  each_payment(term, rubric.met, e, [&](int, const double& bits) { memcpy(&met, &bits, sizeof met); });
  if (rubric.false_positive > 0 || rubric.false_negative > 0) {
    Source source = Source::at({stream + STREAM_VERDICTS, update, episode.number, episode.generation}, episode.verdicts);
    for (uint64_t rest = applies; rest; rest &= rest - 1) {
      uint64_t criterion = bit(first_member(rest));
      if (source.uniform() < (met & criterion ? rubric.false_negative : rubric.false_positive)) met ^= criterion;
    }
    episode.verdicts = source.next;
  }
  episode.passed = applies & ~(met ^ rubric.positive);
  applies &= ~saturated;
  return applies & rubric.positive ? points_of(rubric, applies & met) / points_of(rubric, applies & rubric.positive) : 0;
}

// saturated_in returns the criteria of term k that do not count for case i, in one of the two lists of them.
__device__ inline uint64_t& saturated_in(int64_t list, int k, int i) { return far<uint64_t>(list)[k * job.settings.cases + i]; }

__device__ inline void check_bounds(int k, double weight, double earned) {
  if (!(fabs(earned) < MAX_REWARD && fabs(weight * earned) < MAX_REWARD)) report_fault(k);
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
  const Settings& s = job.settings;
  measure(count, stats);
  for (int k = 0; k < job.term_count; k++) {
    const Term& term = job.terms[k];
    double total = 0, weight = ramp_at(term.weights[update % 2], update);
    EACH(e, count) {
      double earned = 0;
      each_payment(term, term.table, e, [&](int step, double amount) {
        earned += amount;
        if (by_turn()) turn_figure(step, e) += weight * amount;
      });
      check_bounds(k, weight, earned);
      total += earned;
      if (term.judged) {
        uint64_t saturated = s.drop_saturated > 0 ? saturated_in(launch.layout.saturated, k, e / s.generations) : 0;
        double judged = judge(term, e, STREAM_TRAIN_ACTIONS, update, saturated);
        if (by_turn()) turn_figure(episodes()[e].steps - 1, e) += weight * (judged - earned);
        earned = judged;
      }
      episodes()[e].reward += weight * earned, episodes()[e].tally = earned;
    }
    total = block_sum(total);
    if (threadIdx.x == 0) job.term_means[int64_t(update) * job.term_count + k] = total / count;
    if (s.by_term) add_standardised_term(weight);
  }
}
