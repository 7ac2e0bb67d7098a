// What the threads of a block share: its arrays, and sums over its threads.
//
// Unless it says otherwise, a function that has a barrier must be called by all
// threads, and its writes are visible to all when it returns.
//
// Results must not depend on the order in which threads run, so no float is ever
// added atomically.
#pragma once
#include "abi.h"

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffff;

#ifdef __CUDACC__  // the stand-in for tests has its own
extern __shared__ float4 dynamic_shared[];
#endif
__shared__ Launch launch;
__shared__ Job job;
__shared__ uint8_t* scratch;
__shared__ double warp_results[THREADS / WARP];

// EACH spreads the indices 0 to n-1 over the threads.
#define EACH(i, n) for (int i = threadIdx.x, i##_end = (n); i < i##_end; i += THREADS)

// The inner loops name their kind of memory, which gives them faster instructions.
template <class T, bool Shared>
__device__ T* near_in(int offset) {
  return reinterpret_cast<T*>((Shared ? reinterpret_cast<uint8_t*>(dynamic_shared) : scratch) + offset);
}

template <class T>
__device__ T* near(int offset) {
  return launch.layout.shared ? near_in<T, true>(offset) : near_in<T, false>(offset);
}

template <class T>
__device__ T* far(int64_t offset) {
  return reinterpret_cast<T*>(scratch + offset);
}

__device__ inline float4& four(float* p) { return *reinterpret_cast<float4*>(p); }
__device__ inline float4 four(const float* p) { return *reinterpret_cast<const float4*>(p); }

// copy_struct has no barrier.
template <class T>
__device__ void copy_struct(T* to, const T* from) {
  EACH(i, sizeof(T) / 4) reinterpret_cast<int32_t*>(to)[i] = reinterpret_cast<const int32_t*>(from)[i];
}

// copy_weights copies a whole network, or clears it if `from` is null.
__device__ inline void copy_weights(float* to, const float* from) {
  EACH(i, launch.net.size / 4) four(to + 4 * i) = from ? four(from + 4 * i) : float4{};
  __syncthreads();
}

// state_network returns one of those that a job keeps between launches.
__device__ inline float* state_network(int which) { return job.state + which * launch.net.size; }

// across combines x over each aligned group of Lanes threads. A whole warp must call it.
template <int Lanes, class T, class Combine>
__device__ T across(T x, Combine combine) {
  for (int distance = Lanes / 2; distance > 0; distance /= 2) x = combine(x, __shfl_xor_sync(ALL_LANES, x, distance));
  return x;
}

struct Sum {
  template <class T>
  __device__ T operator()(T a, T b) const { return a + b; }
};

struct Max {
  template <class T>
  __device__ T operator()(T a, T b) const { return a > b ? a : b; }
};

template <class Combine>
__device__ __noinline__ double over_block(double x) {
  x = across<WARP>(x, Combine{});
  if (threadIdx.x % WARP == 0) warp_results[threadIdx.x / WARP] = x;
  __syncthreads();
  x = warp_results[0];
  for (int warp = 1; warp < THREADS / WARP; warp++) x = Combine{}(x, warp_results[warp]);
  __syncthreads();
  return x;
}

__device__ inline double block_sum(double x) { return over_block<Sum>(x); }

// sum_before returns the sum of x over the threads before this one, and over all.
__device__ inline int sum_before(int x, int* total) {
  __shared__ int each[THREADS];
  each[threadIdx.x] = x;
  __syncthreads();
  int before = 0;
  for (int t = 0; t < int(threadIdx.x); t++) before += each[t];
  *total = int(block_sum(x));
  return before;
}

// Any thread may report a fault. The lowest wins, so a bad reward term is named
// and not the divergence that it causes.
__device__ inline void report_fault(int fault) { atomicMin(&job.progress.fault, fault); }

__device__ inline bool faulted() {
  __syncthreads();
  bool any = job.progress.fault != FAULT_NONE;
  __syncthreads();
  return any;
}
