// Plays many episodes in step, running the network once for each distinct view.
// It mirrors the Go package rollout. Episode e always belongs to thread e % THREADS.
#pragma once
#include "network.cuh"

// first_rows[s] is the first row of views that step s added, up to s = steps_played.
__shared__ int first_rows[MAX_ACTIONS + 3];
__shared__ int steps_played;

__device__ inline Episode* episodes() { return far<Episode>(launch.layout.episodes); }
__device__ inline View* views() { return far<View>(launch.layout.views); }

// A decision is its row times MAX_ACTIONS plus its action, or -1 after the episode's end.
__device__ inline int decision_index(int step, int e) { return step * launch.layout.max_episodes + e; }
__device__ inline int& decision(int step, int e) { return far<int>(launch.layout.decisions)[decision_index(step, e)]; }

__device__ inline Case case_of(const Episode& episode) { return {episode.findings, episode.detail, episode.view.family, episode.state}; }

__device__ inline void begin_episode(int e, Case c, Stage stage, int number, int generation) {
  Episode& episode = episodes()[e];
  episode.view = first_view(c, stage);
  episode.findings = c.findings, episode.detail = c.detail, episode.state = c.state;
  episode.number = number, episode.generation = generation;
  episode.steps = 0, episode.live = 1, episode.learnt = 1, episode.verdicts = 0;
}

__device__ inline bool same_view(const View& a, const View& b) {
  return a.asked == b.asked && a.present == b.present && a.memory == b.memory && a.family == b.family && a.stage == b.stage;
}

// claim_slot finds the hash slot of episode e's view. When all threads are done,
// the slot holds the first episode with that view: its leader.
__device__ inline int claim_slot(uint32_t* slots, int e) {
  View view = episodes()[e].view;
  uint64_t hash = view.asked * 0x9E3779B97F4A7C15 + view.present * 0xC2B2AE3D27D4EB4F + view.memory * 0x165667B19E3779F9 +
                  (view.family * 4 + view.stage) * 0xD6E8FEB86659FD93;
  int bits = launch.layout.slot_bits;
  for (int slot = int(hash >> (64 - bits));; slot = (slot + 1) & ((1 << bits) - 1)) {
    uint32_t holder = atomicCAS(slots + slot, ~0u, uint32_t(e));
    if (holder == ~0u) return slot;
    if (same_view(episodes()[holder].view, view)) {
      if (uint32_t(e) < holder) atomicMin(slots + slot, uint32_t(e));
      return slot;
    }
  }
}

// merge_views gives each live episode its row, numbering the distinct views from
// `first` on in the order of their leaders. It returns the next free row.
__device__ __noinline__ int merge_views(int count, int first) {
  uint32_t *slots = near<uint32_t>(launch.layout.slots), *leaders = near<uint32_t>(launch.layout.leaders);
  int words = (count + 31) / 32;
  EACH(i, 1 << launch.layout.slot_bits) slots[i] = ~0u;
  EACH(i, words) leaders[i] = 0;
  __syncthreads();
  EACH(e, count) if (episodes()[e].live) episodes()[e].slot = claim_slot(slots, e);
  __syncthreads();
  EACH(e, count) if (episodes()[e].live && slots[episodes()[e].slot] == uint32_t(e)) atomicOr(leaders + e / 32, 1u << e % 32);
  __syncthreads();
  EACH(e, count) {
    Episode& episode = episodes()[e];
    if (!episode.live) continue;
    int leader = slots[episode.slot], row = first + __popc(leaders[leader / 32] & ((1u << leader % 32) - 1));
    for (int i = 0; i < leader / 32; i++) row += __popc(leaders[i]);
    episode.row = row;
    if (leader == e) views()[row] = episode.view;
  }
  for (int i = 0; i < words; i++) first += __popc(leaders[i]);
  __syncthreads();
  return first;
}

// sample returns the first action whose cumulative probability passes u, or the
// most likely one if rounding leaves the total short of u.
__device__ inline int sample(const float* log_prob, uint64_t legal, float u) {
  int likeliest = first_member(legal);
  float cumulative = 0;
  for (; legal; legal &= legal - 1) {
    int action = first_member(legal);
    if ((cumulative += expf(log_prob[action])) > u) return action;
    if (log_prob[action] > log_prob[likeliest]) likeliest = action;
  }
  return likeliest;
}

// play has the network at a near offset finish episodes 0 to count-1. With shared_exploration,
// all generations of a case explore as generation 0 does.
__device__ __noinline__ void play(int weights_offset, int count, int stream, int update, float scale, bool shared_exploration) {
  int step = 0, first = 0;
  for (int end; (end = merge_views(count, first)) > first; first = end, step++) {
    if (threadIdx.x == 0) first_rows[step] = first;
    EACH(e, count) decision(step, e) = -1;
    for (int tile = first; tile < end; tile += launch.layout.tile_rows) {
      int rows = min(end - tile, launch.layout.tile_rows);
      forward(weights_offset, views() + tile, rows, scale);
      EACH(e, count) {
        Episode& episode = episodes()[e];
        if (!episode.live || episode.row < tile || episode.row >= tile + rows) continue;
        View view = episode.view;
        Address draws = {stream, update, episode.number, shared_exploration && view.stage == EXPLORING ? 0 : episode.generation};
        int action = sample(log_probs(episode.row - tile), legal_actions(view), unit(word(draws, step)));
        decision(step, e) = episode.row * MAX_ACTIONS + action;
        if (is_question(action)) ask(view, action, case_of(episode));
        else if (view.stage == EXPLORING) view.stage = EXPLOITING;
        else episode.live = 0;
        episode.view = view, episode.steps = step + 1;
      }
    }
  }
  if (threadIdx.x == 0) first_rows[step] = first, steps_played = step;
  __syncthreads();
}

// replay calls visit with each action of a finished episode, a two-phase stop aside.
template <class Visit>
__device__ void replay(int e, Visit visit) {
  const Episode& episode = episodes()[e];
  for (int turn = 0, asks = __popcll(episode.view.asked); turn <= asks; turn++) {
    visit(decision(turn < asks ? turn : episode.steps - 1, e) % MAX_ACTIONS);
  }
}

// revisit runs a network over all the rows of the last rollout. For each tile it
// calls visit(step, e, row in the tile, action) on its decisions, then finish(rows).
template <class Visit, class Finish>
__device__ void revisit(int weights_offset, int count, float scale, Visit visit, Finish finish) {
  for (int tile = 0, end = first_rows[steps_played]; tile < end; tile += launch.layout.tile_rows) {
    int rows = min(end - tile, launch.layout.tile_rows);
    forward(weights_offset, views() + tile, rows, scale);
    for (int step = 0; step < steps_played && first_rows[step] < tile + rows; step++) {
      if (first_rows[step + 1] <= tile) continue;
      EACH(e, count) {
        int made = decision(step, e), row = made / MAX_ACTIONS - tile;
        if (made >= 0 && row >= 0 && row < rows) visit(step, e, row, made % MAX_ACTIONS);
      }
    }
    finish(rows);
  }
}
