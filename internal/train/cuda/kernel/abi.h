// Code generated from abi.go by `make ptx`. DO NOT EDIT.
#pragma once
#include <stddef.h>
#include <stdint.h>

constexpr int THREADS = 256;
constexpr int BLOCKS_PER_PROCESSOR = 2;
constexpr int FAULT_DIVERGED = 1073741824;
constexpr int FAULT_EMPTY_BAND = 1073741825;
constexpr int FAULT_NONE = 1073741826;
constexpr int MAX_SCREEN_ROUNDS = 16;
constexpr int STATE_WEIGHTS = 0;
constexpr int STATE_FIRST_MOMENT = 1;
constexpr int STATE_SECOND_MOMENT = 2;
constexpr int STATE_BEST = 3;
constexpr int STATE_JUDGE = 4;
constexpr int MAX_TILE_ROWS = 64;
constexpr int MAX_ACTIONS = 64;
constexpr int GROUP_HIGH = 2;
constexpr int GROUP_ALL = 3;
constexpr int TEACHER_NONE = 0;
constexpr int TEACHER_ORACLE = 2;
constexpr int SCALE_GROUP = 0;
constexpr int SCALE_BATCH = 1;
constexpr int LOSS_GRPO = 1;
constexpr int LOSS_DR_GRPO = 2;
constexpr int LOSS_CISPO = 3;
constexpr int LOSS_SAPO = 4;
constexpr int ESTIMATOR_GRPO = 0;
constexpr int ESTIMATOR_RLOO = 1;
constexpr int ESTIMATOR_REINFORCE = 2;
constexpr int ESTIMATOR_REINFORCE_BASELINE = 3;
constexpr int SCHEDULER_LINEAR = 1;
constexpr int SCHEDULER_COSINE = 2;
constexpr int STREAM_TRAIN_CASES = 1;
constexpr int STREAM_TRAIN_ACTIONS = 2;
constexpr int STREAM_POOL_PICKS = 3;
constexpr int STREAM_EVAL_CASES = 4;
constexpr int STREAM_EVAL_ACTIONS = 5;
constexpr int STREAM_NOVICE_CASES = 6;
constexpr int STREAM_NOVICE_ACTIONS = 7;
constexpr int STREAM_NOVICE_BATCHES = 8;
constexpr int STREAM_ORACLE_CASES = 9;
constexpr int STREAM_ORACLE_ACTIONS = 10;
constexpr int STREAM_ORACLE_BATCHES = 11;
constexpr int STREAM_SCREEN_ACTIONS = 12;
constexpr int STREAM_VALIDATION_CASES = 13;
constexpr int STREAM_VALIDATION_ACTIONS = 14;
constexpr int STREAM_VERDICTS = 128;

struct Field {
  uint64_t mask;
  int32_t shift;
  int32_t values;
  int32_t first_outcome;
};
static_assert(sizeof(Field) == 24 && offsetof(Field, first_outcome) == 16, "as in Go");

struct CaseClass {
  uint64_t known;
  uint64_t findings;
  uint64_t detail;
  int32_t family;
  int32_t state;
};
static_assert(sizeof(CaseClass) == 32 && offsetof(CaseClass, state) == 28, "as in Go");

struct Digits {
  uint64_t first;
  uint64_t tracked;
  int32_t first_noise;
  int32_t end_noise;
};
static_assert(sizeof(Digits) == 24 && offsetof(Digits, end_noise) == 20, "as in Go");

struct Table {
  Digits* digits;
  uint64_t* noise;
  uint64_t* later;
  int32_t questions;
  int32_t listed;
  uint64_t* ranks;
  int32_t* rows;
  double* values;
  int32_t width;
};
static_assert(sizeof(Table) == 64 && offsetof(Table, width) == 56, "as in Go");

struct Environment {
  int32_t families;
  int32_t findings;
  int32_t commits;
  int32_t states;
  int32_t max_turns;
  int32_t questions;
  uint64_t known;
  int32_t outcomes;
  Field* fields;
  int32_t inputs;
  int32_t most_ones;
  int32_t lists_inputs;
  int32_t* input_starts;
  int32_t* input_list;
  int32_t group_count;
  int32_t groups[3];
  int32_t bounds[4];
  CaseClass* classes;
  double* cumulative;
  double* tails;
  double* costs;
  double* utility;
  int32_t* state_groups;
  uint64_t* relevant;
  uint64_t hedges;
  Table oracle;
};
static_assert(sizeof(Environment) == 240 && offsetof(Environment, oracle) == 176, "as in Go");

struct Layer {
  int32_t rows;
  int32_t cols;
  int32_t stride;
  int32_t offset;
  int32_t outputs;
};
static_assert(sizeof(Layer) == 20 && offsetof(Layer, outputs) == 16, "as in Go");

struct Net {
  Layer layers[9];
  int32_t depth;
  int32_t size;
};
static_assert(sizeof(Net) == 188 && offsetof(Net, size) == 184, "as in Go");

struct Layout {
  int32_t shared;
  int32_t tile_rows;
  int32_t max_episodes;
  int32_t slot_bits;
  int32_t inputs_width;
  int32_t weights;
  int32_t gradient;
  int32_t slopes;
  int32_t inputs;
  int32_t legal;
  int32_t entropy;
  int32_t users;
  int32_t slots;
  int32_t leaders;
  int64_t episodes;
  int64_t views;
  int64_t decisions;
  int64_t log_probs;
  int64_t returns;
  int64_t moments;
  int64_t demonstrations;
  int64_t groups;
  int64_t saturated;
  int64_t tried_saturated;
  int64_t scratch_bytes;
};
static_assert(sizeof(Layout) == 144 && offsetof(Layout, scratch_bytes) == 136, "as in Go");

struct Cloning {
  double rate;
  int32_t batch;
  int32_t novice_episodes;
  int32_t novice_steps;
  float exploit_share;
};
static_assert(sizeof(Cloning) == 24 && offsetof(Cloning, exploit_share) == 20, "as in Go");

struct Ramp {
  double from;
  double to;
  double over;
};
static_assert(sizeof(Ramp) == 24 && offsetof(Ramp, over) == 16, "as in Go");

struct Settings {
  double keep_high;
  double learning_rate;
  double gamma;
  double epsilon_low;
  double epsilon_high;
  double tolerance;
  Ramp temperature;
  Ramp beta;
  Ramp entropy_coef;
  int32_t teacher;
  int32_t demonstrations;
  int32_t clone_steps;
  int32_t two_phase;
  int32_t updates;
  int32_t cases;
  int32_t case_pool;
  int32_t balanced;
  int32_t generations;
  int32_t estimator;
  int32_t scaling;
  int32_t by_term;
  int32_t loss_type;
  int32_t correct_kl;
  int32_t episode_ratios;
  int32_t iterations;
  int32_t scheduler;
  int32_t warmup_steps;
  int32_t eval_every;
  int32_t eval_cases;
  int32_t eval_samples;
  double band_low;
  double band_high;
  double drop_saturated;
  double temperature_growth;
  double max_temperature;
  int32_t screens;
  int32_t screen_tries;
  int32_t drop_zero_std;
  int32_t stages;
  float stop[64];
};
static_assert(sizeof(Settings) == 520 && offsetof(Settings, stop) == 264, "as in Go");

struct Rubric {
  Table met;
  uint64_t* applies;
  double* points;
  uint64_t positive;
  double false_positive;
  double false_negative;
};
static_assert(sizeof(Rubric) == 104 && offsetof(Rubric, false_negative) == 96, "as in Go");

struct Term {
  Table table;
  int32_t* columns;
  uint64_t hidden;
  Ramp weights[2];
  int32_t judged;
  Rubric rubric;
};
static_assert(sizeof(Term) == 240 && offsetof(Term, rubric) == 136, "as in Go");

struct Progress {
  int32_t fault;
  int32_t fault_update;
  int32_t adam_steps;
  int32_t restarts;
  double best_reward;
  int32_t best_updates;
  int32_t judge_updates;
};
static_assert(sizeof(Progress) == 32 && offsetof(Progress, judge_updates) == 28, "as in Go");

struct Stats {
  double reward;
  double reward_std;
  double equal_share;
  double value;
  double asks;
  double kl;
  double entropy;
  double grad_norm;
  double groups;
  double temperature;
};
static_assert(sizeof(Stats) == 80 && offsetof(Stats, temperature) == 72, "as in Go");

struct Tally {
  double value;
  double oracle_value;
  double cost;
  double squares;
  int32_t correct;
  int32_t graded;
  int32_t supported;
  int32_t premature;
  int32_t over_gathered;
  int32_t hedged;
  int32_t unsupported;
  int32_t by_asks[64];
};
static_assert(sizeof(Tally) == 320 && offsetof(Tally, by_asks) == 60, "as in Go");

struct Job {
  Settings settings;
  int64_t seed;
  Term* terms;
  int32_t term_count;
  Progress progress;
  float* start;
  float* state;
  Stats* stats;
  double* term_means;
  Tally* tallies;
  float* checkpoints;
};
static_assert(sizeof(Job) == 624 && offsetof(Job, checkpoints) == 616, "as in Go");

struct Launch {
  Environment env;
  Net net;
  Layout layout;
  Cloning cloning;
  uint8_t* scratch;
  Job* jobs;
  int32_t count;
  int32_t next;
  int32_t from;
  int32_t to;
};
static_assert(sizeof(Launch) == 632 && offsetof(Launch, to) == 628, "as in Go");

struct View {
  uint64_t asked;
  uint64_t present;
  uint64_t memory;
  int16_t family;
  int16_t stage;
  int16_t action;
};
static_assert(sizeof(View) == 32 && offsetof(View, action) == 28, "as in Go");

struct Episode {
  View view;
  uint64_t findings;
  uint64_t detail;
  int32_t state;
  int32_t number;
  int32_t generation;
  int32_t slot;
  int32_t row;
  int32_t steps;
  int32_t live;
  int32_t graded;
  int32_t learnt;
  int32_t verdicts;
  uint64_t passed;
  double reward;
  double advantage;
  double weight;
  double tally;
};
static_assert(sizeof(Episode) == 128 && offsetof(Episode, tally) == 120, "as in Go");

struct Group {
  uint64_t findings;
  uint64_t detail;
  int32_t family;
  int32_t state;
  int32_t dropped;
};
static_assert(sizeof(Group) == 32 && offsetof(Group, dropped) == 24, "as in Go");
