// The entry points. A block takes one job after another until none is left, and
// keeps that run's weights and gradient in its shared memory.
#include "evaluate.cuh"
#include "start.cuh"
#include "update.cuh"

template <class Work>
__device__ void take_jobs(Launch* argument, Work work) {
  __shared__ int taken;
  copy_struct(&launch, argument);
  if (threadIdx.x == 0) scratch = argument->scratch + blockIdx.x * argument->layout.scratch_bytes;
  __syncthreads();
  EACH(i, launch.layout.tile_rows * last_layer().cols) near<int64_t>(launch.layout.slopes)[i] = 0;
  for (;;) {
    if (threadIdx.x == 0) taken = atomicAdd(&argument->next, 1);
    __syncthreads();
    if (taken >= launch.count) return;
    Job* stored = launch.jobs + taken;
    copy_struct(&job, stored);
    if (faulted()) continue;  // in an earlier launch
    work();
    __syncthreads();
    if (threadIdx.x == 0) stored->progress = job.progress;
  }
}

// train_job makes the launch's stretch of updates, and the evaluations due in it.
__device__ inline void train_job() {
  const Settings& s = job.settings;
  if (launch.from > s.updates) return;
  float* weights = near<float>(launch.layout.weights);
  copy_weights(weights, launch.from == 0 ? job.start : state_network(STATE_WEIGHTS));
  for (int update = launch.from; update < launch.to && update <= s.updates; update++) {
    if (threadIdx.x == 0) job.progress.fault_update = update;
    if (update % s.eval_every == 0 || update == s.updates) evaluate(update);
    if (update < s.updates) make_update(update);
    if (faulted()) return;
  }
  copy_weights(state_network(STATE_WEIGHTS), weights);
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_PER_PROCESSOR) warm_start(Launch* argument) {
  take_jobs(argument, [] { warm_start_job(); });
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_PER_PROCESSOR) train(Launch* argument) {
  take_jobs(argument, [] { train_job(); });
}
