// What changes from one update to the next. It mirrors rewards/ramp.go, and schedule.go and
// rates.go in experiments.
#pragma once
#include "rollout.cuh"

__device__ inline double ramp_at(const Ramp& ramp, int update) {
  double progress = update / (ramp.over * job.settings.updates);
  // Not fused, or the temperature could round otherwise than on the CPU.
  return progress >= 1 ? ramp.to : __dadd_rn(ramp.from, __dmul_rn(ramp.to - ramp.from, progress));
}

// learning_rate_at counts optimiser steps from 0.
__device__ __noinline__ double learning_rate_at(int step) {
  constexpr double PI = 3.14159265358979323846;
  const Settings& s = job.settings;
  if (step < s.warmup_steps) return s.learning_rate * step / s.warmup_steps;
  double progress = double(step - s.warmup_steps) / (s.updates * s.iterations - s.warmup_steps);
  if (s.scheduler == SCHEDULER_LINEAR) return s.learning_rate * (1 - progress);
  if (s.scheduler == SCHEDULER_COSINE) return s.learning_rate * (1 + cosf(float(PI * progress))) / 2;
  return s.learning_rate;
}

__device__ inline Stage learnt_stage_at(int update) {
  return !job.settings.two_phase ? JOINT : update % 2 == 0 ? EXPLORING : EXPLOITING;
}

__device__ inline Stage first_stage_after(int updates) { return job.settings.two_phase && updates > 0 ? EXPLORING : JOINT; }

// temperature_at also raises the temperature once for each restart.
__device__ inline double temperature_at(int update) {
  const Settings& s = job.settings;
  double temperature = ramp_at(s.temperature, update);
  for (int restart = 0; restart < job.progress.restarts; restart++) {
    temperature = fmax(fmin(temperature * s.temperature_growth, s.max_temperature), temperature);
  }
  return temperature;
}

// Turns are the steps of an episode that an update learns from: those from first up to end.
// A two-phase episode's last step exploits, and the others explore.
struct Turns {
  int first, end;

  __device__ Turns(int e, Stage learnt)
      : first(learnt == EXPLOITING ? episodes()[e].steps - 1 : 0), end(episodes()[e].steps - (learnt == EXPLORING)) {}
  __device__ int count() const { return end - first; }
  __device__ bool has(int step) const { return step >= first && step < end; }
};
