// The policy network on one tile of views: forward, backward and Adam. It mirrors
// the Go package network.
#pragma once
#include "environment.cuh"
#include "matrix.cuh"

constexpr float MASKED = -1e30f;
constexpr int ROW_LANES = 4;  // threads that share one row of a softmax

__device__ inline const Layer& last_layer() { return launch.net.layers[launch.net.depth - 1]; }

// log_probs returns a row of the tile that forward has just run.
__device__ inline const float* log_probs(int row) { return near<float>(last_layer().outputs) + row * last_layer().stride; }

// list_inputs writes the number of a view's inputs that are 1, then their indices.
// The last is the first layer's bias.
__device__ inline void list_inputs(const View& view, uint8_t* list) {
  const Environment& env = launch.env;
  int count = 0, present = env.families, absent = present + env.findings, phase = env.inputs;
  list[++count] = view.family;
  for (uint64_t rest = view.asked | env.known; rest; rest &= rest - 1) {
    int f = first_member(rest);
    if (!env.lists_inputs) {
      list[++count] = (view.present & bit(f) ? present : absent) + f;
      continue;
    }
    const int32_t* starts = env.input_starts + env.fields[f].first_outcome + value_of(view.present, view.memory, f);
    for (int i = starts[0]; i < starts[1]; i++) list[++count] = env.input_list[i];
  }
  if (view.stage == EXPLOITING) list[++count] = phase;
  int bias = launch.net.layers[0].rows;
  if (bias > phase + 1) list[++count] = phase + 1 + __popcll(view.asked);  // policy.turn_input
  list[++count] = bias;
  list[0] = count;
}

template <bool Shared>
__device__ void gather(const float* weights, int rows) {
  const Layer layer = launch.net.layers[0];
  int groups = layer.cols / 4;
  EACH(task, rows * groups) {
    int row = task / groups, col = task % groups * 4;
    const uint8_t* list = near_in<uint8_t, Shared>(launch.layout.inputs) + row * launch.layout.inputs_width;
    float4 sum = {};
#pragma unroll 2
    for (int i = 1, count = list[0]; i <= count; i++) add(sum, four(weights + list[i] * layer.stride + col));
    four(near_in<float, Shared>(layer.outputs) + row * layer.stride + col) = launch.net.depth > 1 ? relu(sum) : sum;
  }
}

// log_softmax turns the logits into log probabilities, and notes each row's entropy.
template <bool Shared>
__device__ void log_softmax(int rows, float scale) {
  const Layer layer = last_layer();
  int row = threadIdx.x / ROW_LANES, lane = threadIdx.x % ROW_LANES;
  if (int(threadIdx.x) / WARP * WARP >= rows * ROW_LANES) return;
  int cols = row < rows ? layer.cols : 0;  // a spare lane only joins the shuffles
  float* z = near_in<float, Shared>(layer.outputs) + row * layer.stride;
  uint64_t legal = cols ? near_in<uint64_t, Shared>(launch.layout.legal)[row] : 0;
  float top = MASKED, sum = 0, mean = 0;
  for (int c = lane; c < cols; c += ROW_LANES) top = fmaxf(top, z[c] = legal & bit(c) ? z[c] * scale : MASKED);
  top = across<ROW_LANES>(top, Max{});
  for (int c = lane; c < cols; c += ROW_LANES) {
    float e = expf(z[c] - top);
    sum += e;
    mean += e * (z[c] - top);
  }
  sum = across<ROW_LANES>(sum, Sum{});
  mean = across<ROW_LANES>(mean, Sum{});
  float log_sum = logf(sum);
  for (int c = lane; c < cols; c += ROW_LANES) z[c] = z[c] - top - log_sum;
  if (cols && lane == 0) {
    near_in<float, Shared>(launch.layout.entropy)[row] = log_sum - mean / sum;
    if (sum != sum) report_fault(FAULT_DIVERGED);
  }
}

// Taller blocks load less for each multiplication, but leave threads idle.
__device__ inline bool tall_blocks(int rows, int cols) { return rows * cols > 6 * THREADS; }

template <bool Shared>
__device__ __noinline__ void forward_in(int weights_offset, const View* views, int rows, float scale) {
  const float* weights = near_in<float, Shared>(weights_offset);
  EACH(row, rows) {
    View view = views[row];
    list_inputs(view, near_in<uint8_t, Shared>(launch.layout.inputs) + row * launch.layout.inputs_width);
    near_in<uint64_t, Shared>(launch.layout.legal)[row] = legal_actions(view);
  }
  __syncthreads();
  gather<Shared>(weights, rows);
  __syncthreads();
  for (int l = 1; l < launch.net.depth; l++) {
    const Layer layer = launch.net.layers[l];
    const float* in = near_in<float, Shared>(launch.net.layers[l - 1].outputs);
    float* out = near_in<float, Shared>(layer.outputs);
    bool hidden = l < launch.net.depth - 1;
    if (tall_blocks(rows, layer.cols)) multiply<4>(layer, weights + layer.offset, in, out, rows, hidden);
    else multiply<2>(layer, weights + layer.offset, in, out, rows, hidden);
    __syncthreads();
  }
  log_softmax<Shared>(rows, scale);
  __syncthreads();
}

// forward runs the network at a near offset on up to tile_rows views.
__device__ inline void forward(int weights_offset, const View* views, int rows, float scale) {
  if (launch.layout.shared) forward_in<true>(weights_offset, views, rows, scale);
  else forward_in<false>(weights_offset, views, rows, scale);
}

// Slopes sums the loss's slope in the log probability of each action at each row.
// Many threads add to each, so they are kept in fixed point, where order does not
// matter. No slope is many times `bound`, and a slope of `bound` is 2^38 units.
struct Slopes {
  double per_slope;

  __device__ explicit Slopes(double bound) : per_slope((int64_t(1) << 38) / bound) {}

  // Shared memory adds 32 bits at a time, so the carry is passed by hand.
  __device__ void add(int row, int action, double slope) const {
    if (!(fabs(slope * per_slope) < 4e18)) return report_fault(FAULT_DIVERGED);
    uint64_t units = llrint(slope * per_slope);
    uint32_t* sum = near<uint32_t>(launch.layout.slopes) + 2 * (row * last_layer().cols + action);
    uint32_t low = uint32_t(units), before = atomicAdd(sum, low);
    if (uint32_t high = uint32_t(units >> 32) + (before + low < before)) atomicAdd(sum + 1, high);
  }
};

// output_slopes replaces the log probabilities by the loss's slopes in the logits,
// and clears the slopes. It also marks, for each input, the rows that use it.
template <bool Shared>
__device__ void output_slopes(int rows, float per_unit) {
  const Layer layer = last_layer();
  int row = threadIdx.x / ROW_LANES, lane = threadIdx.x % ROW_LANES, cols = row < rows ? layer.cols : 0;
  int64_t* slopes = near_in<int64_t, Shared>(launch.layout.slopes) + row * layer.cols;
  float* z = near_in<float, Shared>(layer.outputs) + row * layer.stride;
  long long units = 0;
  for (int c = lane; c < cols; c += ROW_LANES) units += slopes[c];
  float total = float(across<ROW_LANES>(units, Sum{}));
  for (int c = lane; c < cols; c += ROW_LANES) {
    z[c] = (float(slopes[c]) - total * expf(z[c])) * per_unit;
    slopes[c] = 0;
  }
  const uint8_t* list = near_in<uint8_t, Shared>(launch.layout.inputs) + row * launch.layout.inputs_width;
  for (int i = 1 + lane; cols && i <= list[0]; i += ROW_LANES) {
    atomicOr(near_in<uint32_t, Shared>(launch.layout.users) + 2 * list[i] + row / 32, 1u << row % 32);
  }
}

template <bool Shared>
__device__ void scatter(float* gradient) {
  const Layer layer = launch.net.layers[0];
  int groups = layer.cols / 4;
  EACH(task, (layer.rows + 1) * groups) {
    int input = task / groups, col = task % groups * 4;
    const float* delta = near_in<float, Shared>(layer.outputs) + col;
    float4 sum = four(gradient + input * layer.stride + col);
    for (int half = 0; half < 2; half++, delta += 32 * layer.stride) {
      uint32_t users = near_in<uint32_t, Shared>(launch.layout.users)[2 * input + half];
      for (; users; users &= users - 1) add(sum, four(delta + (__ffs(users) - 1) * layer.stride));
    }
    four(gradient + input * layer.stride + col) = sum;
  }
}

template <bool Shared>
__device__ __noinline__ void backward_in(int rows, float per_unit) {
  const float* weights = near_in<float, Shared>(launch.layout.weights);
  float* gradient = near_in<float, Shared>(launch.layout.gradient);
  EACH(input, launch.net.layers[0].rows + 1) near_in<uint64_t, Shared>(launch.layout.users)[input] = 0;
  __syncthreads();
  output_slopes<Shared>(rows, per_unit);
  __syncthreads();
  for (int l = launch.net.depth - 1; l > 0; l--) {
    const Layer layer = launch.net.layers[l];
    float* in = near_in<float, Shared>(launch.net.layers[l - 1].outputs);
    const float* delta = near_in<float, Shared>(layer.outputs);
    accumulate(layer, gradient + layer.offset, in, delta, rows);
    __syncthreads();
    if (tall_blocks(rows, layer.rows)) propagate<4>(layer, weights + layer.offset, in, delta, rows);
    else propagate<2>(layer, weights + layer.offset, in, delta, rows);
    __syncthreads();
  }
  scatter<Shared>(gradient);
  __syncthreads();
}

// backward adds the gradient of the slopes on the tile that forward has just run.
__device__ inline void backward(int rows, const Slopes& slopes, float scale) {
  float per_unit = float(scale / slopes.per_slope);
  if (launch.layout.shared) backward_in<true>(rows, per_unit);
  else backward_in<false>(rows, per_unit);
}

// adam takes step number `step`, counted from 1, with the first and second moments
// one after the other at `moments`. It returns the gradient's norm before clipping.
__device__ __noinline__ double adam(float* moments, double rate, int step) {
  constexpr double BETA1 = 0.9, BETA2 = 0.999;
  __shared__ float corrected_rate, unbias2;
  float* weights = near<float>(launch.layout.weights);
  const float* gradient = near<float>(launch.layout.gradient);
  int size = launch.net.size;
  if (threadIdx.x == 0) corrected_rate = float(rate / -expm1(step * log(BETA1)));
  if (threadIdx.x == WARP) unbias2 = float(1 / -expm1(step * log(BETA2)));
  double squares = 0;
  EACH(i, size / 4) {
    float4 g = four(gradient + 4 * i);
    squares += double(g.x) * g.x + double(g.y) * g.y + double(g.z) * g.z + double(g.w) * g.w;
  }
  double norm = sqrt(block_sum(squares));
  if (!(norm < INFINITY)) report_fault(FAULT_DIVERGED);
  float clip = float(fmin(1.0, 1 / (norm + 1e-6)));
  auto move = [&](float& w, float g, float& m, float& v) {
    g *= clip;
    m = float(BETA1) * m + float(1 - BETA1) * g;
    v = float(BETA2) * v + float(1 - BETA2) * g * g;
    w -= corrected_rate * m / (sqrtf(v * unbias2) + 1e-8f);
  };
#pragma unroll 2
  EACH(i, size / 4) {
    float4 w = four(weights + 4 * i), g = four(gradient + 4 * i), m = four(moments + 4 * i), v = four(moments + size + 4 * i);
    move(w.x, g.x, m.x, v.x);
    move(w.y, g.y, m.y, v.y);
    move(w.z, g.z, m.z, v.z);
    move(w.w, g.w, m.w, v.w);
    four(weights + 4 * i) = w, four(moments + 4 * i) = m, four(moments + size + 4 * i) = v;
  }
  __syncthreads();
  return norm;
}
