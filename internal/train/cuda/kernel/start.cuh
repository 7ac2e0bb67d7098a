// The warm start: teachers' episodes, and cloning them. It mirrors experiments/start.go.
#pragma once
#include "rollout.cuh"

__device__ inline View* demonstrations() { return far<View>(launch.layout.demonstrations); }

__device__ inline int novice_action(const View& view, const double* row, uint4 words) {
  uint64_t open = open_findings(view) & launch.env.relevant[view.family];
  if (open && unit(words.x) >= job.settings.stop[__popcll(view.asked)]) {
    for (int skip = below(words.y, __popcll(open)); skip > 0; skip--) open &= open - 1;
    return launch.env.commits + first_member(open);
  }
  int commit = 0;
  while (commit < launch.env.commits - 1 && novice_odds(row)[commit] <= unit(words.y)) commit++;
  return commit;
}

// demonstrate plays a teacher's episode and returns its length. It writes the
// decisions to `out`, unless that is null.
__device__ __noinline__ int demonstrate(bool novice, Case c, int number, View* out) {
  Cursor oracle(launch.env.oracle, c);
  View view = first_view(c, JOINT);
  for (int turn = 0;; turn++) {
    uint4 words = philox({novice ? STREAM_NOVICE_ACTIONS : STREAM_ORACLE_ACTIONS, 0, number, 0}, turn);
    view.action = novice ? novice_action(view, oracle.row(), words) : oracle_action(oracle.row());
    if (!is_question(view.action) && unit(words.z) < launch.cloning.exploit_share) view.stage = EXPLOITING;
    if (out) out[turn] = view;
    if (!is_question(view.action)) return turn + 1;
    ask(view, view.action, c);
    oracle.follow(view.action);
  }
}

// gather_demonstrations lists a teacher's decisions in the order of its episodes,
// and returns their number. Each thread has a stretch of the episodes, and plays
// it twice: to learn where its decisions go, and to write them there.
__device__ inline int gather_demonstrations(bool novice, int count, double keep_high) {
  int each = (count + THREADS - 1) / THREADS, first = threadIdx.x * each, end = min(first + each, count);
  auto draw = [&](int i) { return draw_case(GROUP_ALL, {novice ? STREAM_NOVICE_CASES : STREAM_ORACLE_CASES, 0, i, 0}); };
  auto is_high = [](const Case& c) { return launch.env.state_groups[c.state] == GROUP_HIGH; };

  int quota = count;  // of high-risk episodes, for this thread
  if (keep_high < 1) {
    int high = 0, all_high;
    for (int i = first; i < end; i++) high += is_high(draw(i));
    int earlier = sum_before(high, &all_high);
    quota = int(round(keep_high * all_high)) - earlier;
  }
  auto play_stretch = [&](View* out) {
    int length = 0;
    for (int i = first, left = quota; i < end; i++) {
      Case c = draw(i);
      if (!is_high(c) || --left >= 0) length += demonstrate(novice, c, i, out ? out + length : nullptr);
    }
    return length;
  };
  int total;
  play_stretch(demonstrations() + sum_before(play_stretch(nullptr), &total));
  __syncthreads();
  return total;
}

// clone_teacher fits the weights to the demonstrations by maximum likelihood.
__device__ inline void clone_teacher(int shown, int steps, int stream) {
  float* moments = far<float>(launch.layout.moments);
  copy_weights(moments, nullptr);
  copy_weights(moments + launch.net.size, nullptr);
  int batch = launch.cloning.batch;
  Slopes slopes(1);
  for (int step = 0; step < steps && shown > 0; step++) {
    EACH(e, batch) {
      episodes()[e].view = demonstrations()[below(word({stream, step, 0, 0}, e), shown)];
      episodes()[e].live = 1;
    }
    int rows = merge_views(batch, 0);
    EACH(e, batch) decision(0, e) = episodes()[e].row * MAX_ACTIONS + episodes()[e].view.action;
    if (threadIdx.x == 0) first_rows[0] = 0, first_rows[1] = rows, steps_played = 1;
    copy_weights(near<float>(launch.layout.gradient), nullptr);
    revisit(
        launch.layout.weights, batch, 1, [&](int, int, int row, int action) { slopes.add(row, action, -1.0 / batch); },
        [&](int tile_rows) { backward(tile_rows, slopes, 1); });
    adam(moments, launch.cloning.rate, step + 1);
  }
}

__device__ inline void warm_start_job() {
  const Settings& s = job.settings;
  copy_weights(near<float>(launch.layout.weights), job.start);
  for (int stage = 0; stage < (s.teacher == TEACHER_ORACLE ? 2 : 1); stage++) {
    bool novice = stage == 0;
    int shown = gather_demonstrations(novice, novice ? launch.cloning.novice_episodes : s.demonstrations, novice ? 1 : s.keep_high);
    clone_teacher(shown, novice ? launch.cloning.novice_steps : s.clone_steps, novice ? STREAM_NOVICE_BATCHES : STREAM_ORACLE_BATCHES);
  }
  copy_weights(job.start, near<float>(launch.layout.weights));
}
