// The tiled f32 product behind both matmul tilings and the GEMMs on quantized weights.
//
// A block makes kWidth outputs for each of 32 rows of x. Both operands pass through shared memory
// 32 values of k at a time, as f32 and with k down the rows. An operand says how they get there:
//   kWidth                                 how many of its rows a tile takes
//   fetch(first_row, first_k) -> Fetched   this thread's share, from global memory into registers
//   stage(fetched, shared)                 from registers into shared memory
#pragma once

#include "kernels/chunks.hpp"
#include "kernels/grid.hpp"
#include "kernels/output.hpp"

namespace qkern::gpu::kernels {

inline constexpr unsigned kTileRows = 32;
inline constexpr unsigned kStepDepth = 32;

template <unsigned kWidth>
struct alignas(kChunkBytes) SharedFloats {
  template <unsigned kCount>
  __device__ Pack<float, kCount>& pack_at(unsigned k, unsigned index) {
    return *reinterpret_cast<Pack<float, kCount>*>(&values[k][index]);
  }

  float values[kStepDepth][kWidth + 4];  // the padding spreads a column over the memory banks
};

// An operand with k along its rows, transposed on the way into shared memory.
template <unsigned kRows>
struct RowMajorFloats {
  static constexpr unsigned kWidth = kRows;
  static constexpr unsigned kThreadsPerRow = kStepDepth / 4;
  static constexpr unsigned kRowsPerPass = kThreads / kThreadsPerRow;
  static constexpr unsigned kPasses = kWidth / kRowsPerPass;

  struct Fetched {
    Float4 passes[kPasses];
  };

  __device__ __forceinline__ Fetched fetch(std::size_t first_row, std::size_t first_k) const {
    Fetched fetched;
#pragma unroll
    for (unsigned pass = 0; pass < kPasses; ++pass) {
      fetched.passes[pass] = load_floats(matrix, first_row + own_row(pass), first_k + own_k());
    }
    return fetched;
  }

  __device__ __forceinline__ static void stage(const Fetched& fetched,
                                               SharedFloats<kWidth>& shared) {
#pragma unroll
    for (unsigned pass = 0; pass < kPasses; ++pass) {
#pragma unroll
      for (unsigned i = 0; i < 4; ++i) {
        shared.values[own_k() + i][own_row(pass)] = fetched.passes[pass][i];
      }
    }
  }

  __device__ static unsigned own_row(unsigned pass) {
    return pass * kRowsPerPass + threadIdx.x / kThreadsPerRow;
  }
  __device__ static unsigned own_k() {
    return threadIdx.x % kThreadsPerRow * 4;
  }

  Matrix<const float> matrix;
};

// One thread's square of a tile's sums.
template <unsigned kWidth>
struct RegisterBlock {
  static constexpr unsigned kSide = kWidth == 128 ? 4 : 2;
  static constexpr unsigned kSums = kSide * kSide;
  static_assert(kSums * kThreads == kWidth * kTileRows);

  __device__ static unsigned first_row() { return threadIdx.x / (kWidth / kSide) * kSide; }
  __device__ static unsigned first_col() { return threadIdx.x % (kWidth / kSide) * kSide; }

  // A step is summed on its own, which keeps the rounding error of a long k small.
  __device__ __forceinline__ void accumulate(SharedFloats<kTileRows>& x, SharedFloats<kWidth>& w) {
    float step[kSums] = {};
#pragma unroll 4
    for (unsigned k = 0; k < kStepDepth; ++k) {
      const Pack<float, kSide> inputs = x.template pack_at<kSide>(k, first_row());
      const Pack<float, kSide> weights = w.template pack_at<kSide>(k, first_col());
#pragma unroll
      for (unsigned i = 0; i < kSums; ++i) step[i] += inputs[i / kSide] * weights[i % kSide];
    }
#pragma unroll
    for (unsigned i = 0; i < kSums; ++i) sums[i] += step[i];
  }

  __device__ static TileOffset offset_of(unsigned i) {
    return {first_row() + i / kSide, first_col() + i % kSide};
  }

  float sums[kSums] = {};
};

// Stretches of k, each of which gets blocks of its own and a y of its own, one after another.
struct Parts {
  std::size_t count;
  std::size_t depth;  // in whole steps, unless there is one part
};

template <class Weights>
__global__ void __launch_bounds__(kThreads, kLeastResident)
    matmul_tiled(FloatProduct p, Weights w, Parts parts) {
  using Inputs = RowMajorFloats<kTileRows>;
  __shared__ SharedFloats<kTileRows> shared_x;
  __shared__ SharedFloats<Weights::kWidth> shared_w;
  const Inputs x{p.x};
  const std::size_t tiles_down = ceil_div(p.x.rows, kTileRows);
  const std::size_t tiles = tiles_down * ceil_div(p.y.cols, Weights::kWidth);

  for (std::size_t index = blockIdx.x; index < tiles * parts.count; index += gridDim.x) {
    const std::size_t part = index / tiles;
    const std::size_t first_row = index % tiles_down * kTileRows;
    const std::size_t first_col = index % tiles / tiles_down * Weights::kWidth;
    const std::size_t first_k = part * parts.depth;
    RegisterBlock<Weights::kWidth> block;
    auto next_x = x.fetch(first_row, first_k);
    auto next_w = w.fetch(first_col, first_k);
    for (std::size_t k = first_k; k < first_k + parts.depth; k += kStepDepth) {
      Inputs::stage(next_x, shared_x);
      Weights::stage(next_w, shared_w);
      __syncthreads();
      next_x = x.fetch(first_row, k + kStepDepth);  // in flight during the arithmetic
      next_w = w.fetch(first_col, k + kStepDepth);
      block.accumulate(shared_x, shared_w);
      __syncthreads();
    }
    FloatProduct own = p;
    own.y.data += part * p.y.rows * p.y.stride;
    for_each_sum<RegisterBlock<Weights::kWidth>>(block.sums, [&](TileOffset at, float sum) {
      store_output(own, first_row + at.row, first_col + at.col, sum);
    });
  }
}

inline std::size_t float_tile_count(const FloatProduct& problem, unsigned width) {
  return ceil_div(problem.y.rows, kTileRows) * ceil_div(problem.y.cols, width);
}

template <class Weights>
void queue_matmul(const char* name, const FloatProduct& problem, const Weights& weights,
                  Parts parts, Launch launch) {
  queue(name, matmul_tiled<Weights>, float_tile_count(problem, Weights::kWidth) * parts.count,
        launch, problem, weights, parts);
}

}  // namespace qkern::gpu::kernels
