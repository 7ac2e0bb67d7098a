// Random draws, cases and table look-ups, each made by one thread. They mirror
// the Go packages philox, envs and numbering.
#pragma once
#include "block.cuh"

struct Address {
  int stream, update, number, generation;
};

__device__ inline uint4 philox(Address a, int block) {
  uint4 c = {uint32_t(a.update), uint32_t(a.number), uint32_t(a.generation), uint32_t(a.stream) << 24 | uint32_t(block)};
  uint32_t k0 = uint32_t(job.seed), k1 = uint32_t(job.seed >> 32);
  for (int round = 0; round < 10; round++) {
    uint64_t p = uint64_t(c.x) * 0xD2511F53, q = uint64_t(c.z) * 0xCD9E8D57;
    c = {uint32_t(q >> 32) ^ c.y ^ k0, uint32_t(q), uint32_t(p >> 32) ^ c.w ^ k1, uint32_t(p)};
    k0 += 0x9E3779B9;
    k1 += 0xBB67AE85;
  }
  return c;
}

// word returns word n of the sequence at an address.
__device__ inline uint32_t word(Address a, int n) {
  uint4 block = philox(a, n / 4);
  return n & 2 ? (n & 1 ? block.w : block.z) : (n & 1 ? block.y : block.x);
}

__device__ inline float unit(uint32_t word) { return float(word >> 8) / (1 << 24); }
__device__ inline int below(uint32_t word, int n) { return int(uint64_t(word) * uint64_t(n) >> 32); }

struct Source {
  Address address;
  uint4 block;
  int next;

  // at returns a source that has made so many draws.
  __device__ static Source at(Address address, int draws) { return {address, philox(address, draws / 2), draws}; }

  __device__ double uniform() {
    bool fresh = next % 2 == 0;
    if (fresh) block = philox(address, next / 2);
    next++;
    uint64_t bits = fresh ? uint64_t(block.x) << 32 | block.y : uint64_t(block.z) << 32 | block.w;
    return double(bits >> 11) / (uint64_t(1) << 53);
  }
};

__device__ inline uint64_t bit(int i) { return uint64_t(1) << i; }
__device__ inline int first_member(uint64_t set) { return __ffsll(set) - 1; }

struct Case {
  uint64_t findings, detail;
  int family, state;
};

// value_of unpacks a finding's value from its lowest bit and its others.
__device__ inline int value_of(uint64_t low, uint64_t high, int f) {
  int value = int(low >> f & 1);
  if (high) value |= int((high & launch.env.fields[f].mask) >> launch.env.fields[f].shift) << 1;
  return value;
}

__device__ inline int value_of(const Case& c, int f) { return value_of(c.findings, c.detail, f); }

__device__ __noinline__ Case draw_case(int group, Address address) {
  const Environment& env = launch.env;
  Source source = {address, {}, 0};
  int low = group == GROUP_ALL ? 0 : env.bounds[group], end = env.bounds[group == GROUP_ALL ? group : group + 1];
  // Not fused, or the CPU would draw other cases.
  double point = __dadd_rn(env.cumulative[low], __dmul_rn(source.uniform(), env.cumulative[end] - env.cumulative[low]));
  for (int high = end - 1; low < high;) {
    int middle = (low + high) / 2;
    if (env.cumulative[middle + 1] > point) high = middle;
    else low = middle + 1;
  }
  CaseClass drawn = env.classes[low];
  const double* tails = env.tails + (drawn.family * env.states + drawn.state) * (env.outcomes - env.findings);
  for (int f = 0; f < env.findings; f++) {
    if (drawn.known & bit(f)) continue;
    Field field = env.fields[f];
    double chance = source.uniform();
    uint64_t value = 0;
    for (int later = 0; later < field.values - 1; later++) value += chance < tails[field.first_outcome - f + later];
    drawn.findings |= (value & 1) << f;
    drawn.detail |= value >> 1 << field.shift;
  }
  return {drawn.findings, drawn.detail, drawn.family, drawn.state};
}

// training_case returns case i of an update, and sets the address that it was drawn from.
__device__ inline Case training_case(int update, int i, Address* address) {
  const Settings& s = job.settings;
  *address = {STREAM_TRAIN_CASES, update, i, 0};
  int64_t ordinal = int64_t(update) * s.cases + i;
  if (s.case_pool > 0) {
    ordinal = below(word({STREAM_POOL_PICKS, update, i, 0}, 0), s.case_pool);
    address->update = 0, address->number = int(ordinal);
  }
  return draw_case(s.balanced ? launch.env.groups[ordinal % launch.env.group_count] : GROUP_ALL, *address);
}

enum Stage : int16_t { JOINT, EXPLORING, EXPLOITING };

__device__ inline bool is_question(int action) { return action >= launch.env.commits; }

__device__ inline uint64_t open_findings(const View& view) {
  return __popcll(view.asked) < launch.env.max_turns - 1 ? (bit(launch.env.questions) - 1) & ~view.asked : 0;
}

__device__ inline uint64_t legal_actions(const View& view) {
  uint64_t commits = bit(launch.env.commits) - 1, questions = open_findings(view) << launch.env.commits;
  return view.stage == JOINT ? commits | questions : view.stage == EXPLORING ? 1 | questions : commits;
}

__device__ inline void reveal(View& view, const Case& c, int f) {
  view.present |= bit(f) & c.findings;
  if (c.detail) view.memory |= launch.env.fields[f].mask & c.detail;
}

__device__ inline View first_view(const Case& c, Stage stage) {
  View view = {0, 0, 0, int16_t(c.family), stage, 0};
  for (uint64_t rest = launch.env.known; rest; rest &= rest - 1) reveal(view, c, first_member(rest));
  return view;
}

__device__ inline void ask(View& view, int action, const Case& c) {
  view.asked |= bit(action - launch.env.commits);
  reveal(view, c, action - launch.env.commits);
}

// worth is an action's utility less its cost.
__device__ inline double worth(const Case& c, int action) {
  const Environment& env = launch.env;
  return is_question(action) ? -env.costs[action - env.commits] : env.utility[c.state * env.commits + action];
}

// outcome indexes a term's columns, for a question on a case.
__device__ inline int outcome(const Case& c, int action) {
  int f = action - launch.env.commits;
  return c.family * launch.env.outcomes + launch.env.fields[f].first_outcome + value_of(c, f);
}

// rank_of mirrors Rank in the Go package numbering.
__device__ inline uint64_t rank_of(const Table& table, const Case& c, uint64_t asked) {
  Digits digits = table.digits[c.family];
  int width = table.questions + 1, left = table.questions;
  const uint64_t* later = table.later + c.family * launch.env.findings * width;
  uint64_t rank = digits.first;
  for (uint64_t rest = launch.env.known; rest; rest &= rest - 1) {
    int f = first_member(rest);
    rank += value_of(c, f) * later[f * width + left];
  }
  for (uint64_t rest = asked & digits.tracked; rest; rest &= rest - 1, left--) {
    int f = first_member(rest);
    rank += later[f * width + left] + value_of(c, f) * later[f * width + left - 1];
  }
  for (int i = digits.first_noise; i < digits.end_noise && asked & ~digits.tracked; i++) {
    for (uint64_t rest = asked & table.noise[i]; rest; rest &= rest - 1, left--) rank += later[first_member(rest) * width + left];
  }
  return rank;
}

// node_of takes a state that some training case reaches.
__device__ __noinline__ int node_of(const Table& table, Case c, uint64_t asked) {
  uint64_t rank = rank_of(table, c, asked);
  if (table.listed == 0) return int(rank);
  int low = 0;
  for (int high = table.listed - 1; low < high;) {
    int middle = (low + high) / 2;
    if (table.ranks[middle] < rank) low = middle + 1;
    else high = middle;
  }
  return low;
}

// Cursor follows an episode through a table.
struct Cursor {
  const Table& table;
  const Case& c;
  uint64_t asked;
  int node;

  __device__ Cursor(const Table& table, const Case& c) : table(table), c(c), asked(0), node(node_of(table, c, 0)) {}
  __device__ const double* row() const { return table.values + int64_t(table.rows[node]) * table.width; }
  __device__ void follow(int action) {
    if (!is_question(action)) return;
    asked |= bit(action - launch.env.commits);
    node = node_of(table, c, asked);
  }
};

// The parts of a row of the oracle's table.
__device__ inline int oracle_action(const double* row) { return int(row[0]); }
__device__ inline bool is_unsupported(const double* row, int commit) { return row[1 + commit] != 0; }
__device__ inline const double* novice_odds(const double* row) { return row + 1 + launch.env.commits; }
