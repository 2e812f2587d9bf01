// Products with weights in any format: the choice of kernel, for each format in the CPU's list.
#include "host/scratch.hpp"
#include "kernels/float_tile.hpp"
#include "kernels/panel_gemv.hpp"
#include "kernels/scaled_tile.hpp"

namespace qkern::gpu::kernels {
namespace {

constexpr unsigned kDecodedWidth = kThreads / 2;

// The weights as an operand of matmul_tiled. Two threads share a row, and take 16 values each.
template <class F>
struct DecodedPanels {
  using Fetched = Slice<F, 1>;
  static constexpr unsigned kWidth = kDecodedWidth;

  __device__ __forceinline__ Fetched fetch(std::size_t first_row, std::size_t first_k) const {
    const unsigned own_k = threadIdx.x / kWidth * 16 / Fetched::kDepth * Fetched::kDepth;
    return Fetched(panels, first_row + threadIdx.x % kWidth, first_k + own_k);
  }

  __device__ __forceinline__ static void stage(const Fetched& fetched,
                                               SharedFloats<kWidth>& shared) {
#pragma unroll
    for (unsigned quad = 0; quad < kStepDepth / 4; ++quad) {
      if (quad / 4 != threadIdx.x / kWidth) continue;
      const Float4 values = fetched.unscaled(0, quad % (Fetched::kDepth / 4));
      const unsigned span = 4 * quad % Fetched::kDepth / Fetched::kSpan;
#pragma unroll
      for (unsigned i = 0; i < 4; ++i) {
        float weight = fetched.scale(0, span) * values[i];
        if constexpr (Fetched::kHasMinimum) weight += fetched.minimum(0, span);
        shared.values[4 * quad + i][threadIdx.x % kWidth] = weight;
      }
    }
  }

  cpu::Panels panels;
};

// In a fixed order, so that a result is the same from run to run.
__global__ void __launch_bounds__(kThreads)
    add_parts(FloatProduct p, const float* partial_sums, std::size_t parts) {
  const std::size_t outputs = p.y.rows * p.y.cols;
  for (std::size_t i = grid_thread(); i < outputs; i += grid_threads()) {
    float sum = 0;
    for (std::size_t part = 0; part < parts; ++part) sum += partial_sums[part * outputs + i];
    store_output(p, i / p.y.cols, i % p.y.cols, sum);
  }
}

using QueueTiles = void (*)(const FloatProduct&, const cpu::Panels&, Parts, Launch);

template <class F>
void queue_decoded_tiles(const FloatProduct& problem, const cpu::Panels& w, Parts parts,
                         Launch launch) {
  queue_matmul("matmul_tiled<DecodedPanels>", problem, DecodedPanels<F>{w}, parts, launch);
}

// Tiles that are too few for the device are split along k.
void run_tiles(QueueTiles queue_tiles, const FloatProduct& problem, const cpu::Panels& w,
               Launch launch) {
  constexpr std::size_t kLeastSteps = 4;
  const std::size_t tiles = float_tile_count(problem, kDecodedWidth);
  const std::size_t steps = ceil_div(w.cols, kStepDepth);
  if (!leaves_half_idle(tiles) || steps < 2 * kLeastSteps) {
    return queue_tiles(problem, w, {1, w.cols}, launch);
  }
  const std::size_t most_blocks = std::size_t{kLeastResident} * device_info().compute_units;
  const std::size_t part_steps = std::max(ceil_div(steps, most_blocks / tiles), kLeastSteps);
  const Parts parts{ceil_div(steps, part_steps), part_steps * kStepDepth};
  // The most that any shape takes, so that no later call has to allocate.
  const Scratch scratch(most_blocks * kTileRows * kDecodedWidth * sizeof(float), launch);
  auto* const partial_sums = reinterpret_cast<float*>(scratch.data());
  queue_tiles({.x = problem.x,
               .scale = 1,
               .bias = nullptr,
               .y = {partial_sums, problem.y.rows, problem.y.cols}},
              w, parts, launch);
  queue("matmul_tiled<DecodedPanels> + add_parts", add_parts,
        ceil_div(problem.y.rows * problem.y.cols, kThreads), launch, problem,
        static_cast<const float*>(partial_sums), parts.count);
}

template <class F>
void run_with_floats(const FloatProduct& problem, const cpu::Panels& w, Launch launch) {
  if (problem.y.rows > kMaxGemvRows) return run_tiles(queue_decoded_tiles<F>, problem, w, launch);
  queue("panel_gemv<f32>", panel_gemv<F, Matrix<const float>>, panel_grid<F>(problem.y.rows, w),
        launch, problem, problem.x, w);
}

template <class F>
void run_with_int8(const FloatProduct& problem, const QuantizedRows& x, const cpu::Panels& w,
                   Cores cores, TileWidth width, Launch launch) {
  if constexpr (cpu::Quantized<F>) {
    const bool thin = width == TileWidth::thin;
    using Kernel = void(FloatProduct, QuantizedRows, cpu::Panels);
    const auto queue_on = [&](const char* name, Kernel* kernel, Grid grid) {
      queue(name, kernel, grid, launch, problem, x, w);
    };
    const std::size_t tiles = scaled_tile_count(problem, thin ? kThinCols : kWideCols);
    if (problem.y.rows <= kMaxGemvRows) {
      queue_on("panel_gemv<int8>", panel_gemv<F, QuantizedRows>, panel_grid<F>(problem.y.rows, w));
    } else if (cores == Cores::matrix && thin) {
      queue_on("scaled_tiled<MatrixCores, thin>", scaled_tiled<F, MatrixCores, kThinCols>, tiles);
    } else if (cores == Cores::matrix) {
      queue_on("scaled_tiled<MatrixCores>", scaled_tiled<F, MatrixCores, kWideCols>, tiles);
    } else if (thin) {
      queue_on("scaled_tiled<VectorCores, thin>", scaled_tiled<F, VectorCores, kThinCols>, tiles);
    } else {
      queue_on("scaled_tiled<VectorCores>", scaled_tiled<F, VectorCores, kWideCols>, tiles);
    }
  }
}

}  // namespace

TileWidth tile_width_for(const FloatProduct& problem) {
  return leaves_half_idle(scaled_tile_count(problem, kWideCols)) ? TileWidth::thin
                                                                 : TileWidth::wide;
}

void run(const FloatProduct& problem, Format format, const cpu::Panels& w, Launch launch) {
#define QKERN_KERNELS(name, Description) run_with_floats<cpu::Description>,
  constexpr std::array kKernels = {QKERN_FORMATS(QKERN_KERNELS)};
#undef QKERN_KERNELS
  kKernels[static_cast<std::size_t>(format)](problem, w, launch);
}

void run(const FloatProduct& problem, const QuantizedRows& x, Format format, const cpu::Panels& w,
         Cores cores, TileWidth width, Launch launch) {
#define QKERN_KERNELS(name, Description) run_with_int8<cpu::Description>,
  constexpr std::array kKernels = {QKERN_FORMATS(QKERN_KERNELS)};
#undef QKERN_KERNELS
  kKernels[static_cast<std::size_t>(format)](problem, x, w, cores, width, launch);
}

}  // namespace qkern::gpu::kernels
