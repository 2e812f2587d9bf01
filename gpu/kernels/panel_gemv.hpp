// Products of a few rows, which are bound by the speed of memory.
//
// A block takes a panel. Four threads side by side cover its 16 rows, and the block's 64 such
// teams stand along k, so that together they read one unbroken stretch.
#pragma once

#include "kernels/int8_units.hpp"
#include "kernels/output.hpp"
#include "kernels/scaled_sum.hpp"
#include "kernels/slice.hpp"

namespace qkern::gpu::kernels {

inline constexpr unsigned kThreadRows = 4;
inline constexpr unsigned kTeamThreads = kPanelRows / kThreadRows;

using ThreadSums = float[kThreadRows];

template <class F>
__device__ __forceinline__ void add_products(const Slice<F, kThreadRows>& slice,
                                             const Matrix<const float>& x, std::size_t x_row,
                                             std::size_t col, ThreadSums& sums) {
#pragma unroll
  for (unsigned quad = 0; quad < slice.kDepth / 4; ++quad) {
    const Float4 inputs = load_floats(x, x_row, col + 4 * quad);
#pragma unroll
    for (unsigned row = 0; row < kThreadRows; ++row) {
      const Float4 weights = slice.weights(row, quad);
#pragma unroll
      for (unsigned i = 0; i < 4; ++i) sums[row] += inputs[i] * weights[i];
    }
  }
}

template <class F>
__device__ __forceinline__ void add_products(const Slice<F, kThreadRows>& slice,
                                             const QuantizedRows& x, std::size_t x_row,
                                             std::size_t col, ThreadSums& sums) {
  using Weights = Slice<F, kThreadRows>;
  constexpr unsigned kTermChunks = Weights::kTerm / kChunkBytes;
  constexpr unsigned kTermSpans = Weights::kTerm / Weights::kSpan;
  const std::size_t group = x_row * x.groups + col / kGroupDepth;
  const GroupScale header = x.scales[group];
  const auto* chunks = reinterpret_cast<const Chunk*>(x.values) + 2 * group;
  const Chunk inputs[2] = {chunks[0], chunks[1]};
#pragma unroll
  for (unsigned row = 0; row < kThreadRows; ++row) {
#pragma unroll
    for (unsigned term = 0; term < Weights::kTerms; ++term) {
      int dot = 0;
#pragma unroll
      for (unsigned half = term * kTermChunks; half < (term + 1) * kTermChunks; ++half) {
        dot = dot16(inputs[half], slice.values(row, half), dot);
      }
      sums[row] = add_term(sums[row], dot, slice.term_scale(row, term), header.scale);
      if constexpr (Weights::kHasMinimum) {
#pragma unroll
        for (unsigned span = term * kTermSpans; span < (term + 1) * kTermSpans; ++span) {
          sums[row] =
              fmaf(slice.minimum(row, span), scaled_total<Weights::kSpan>(header, span), sums[row]);
        }
      }
    }
  }
}

// Adds up the teams' sums, and stores a panel's outputs for one row of x.
__device__ __forceinline__ void store_panel(const FloatProduct& p, std::size_t x_row,
                                            std::size_t first_col, ThreadSums& sums) {
  __shared__ float of_wave[kThreads / kMinWaveSize][kPanelRows];
  __syncthreads();  // the last panel's may still be being read
#pragma unroll
  for (unsigned row = 0; row < kThreadRows; ++row) {
    for (unsigned distance = wave_size() / 2; distance >= kTeamThreads; distance /= 2) {
      sums[row] += __shfl_xor(sums[row], static_cast<int>(distance));
    }
    if (lane_index() < kTeamThreads) {
      of_wave[wave_index()][lane_index() * kThreadRows + row] = sums[row];
    }
  }
  __syncthreads();
  if (threadIdx.x >= kPanelRows) return;
  float sum = 0;
  for (unsigned wave = 0; wave < waves_per_block(); ++wave) sum += of_wave[wave][threadIdx.x];
  store_output(p, x_row, first_col + threadIdx.x, sum);
}

// Neighbouring blocks take one panel for each row of x, and so share its weights in the cache.
template <class F, class Inputs>
__global__ void __launch_bounds__(kThreads, kLeastResident)
    panel_gemv(FloatProduct p, Inputs x, cpu::Panels w) {
  using Weights = Slice<F, kThreadRows>;
  const auto x_rows = static_cast<unsigned>(p.x.rows);
  for (std::size_t index = blockIdx.x; index < x_rows * ceil_div(w.rows, kPanelRows);
       index += gridDim.x) {
    const std::size_t panel_row = index / x_rows * kPanelRows;
    const std::size_t own_row = panel_row + threadIdx.x % kTeamThreads * kThreadRows;
    ThreadSums sums = {};
    for (std::size_t col = threadIdx.x / kTeamThreads * Weights::kDepth; col < w.cols;
         col += kThreads / kTeamThreads * Weights::kDepth) {
      add_products(Weights(w, own_row, col), x, index % x_rows, col, sums);
    }
    store_panel(p, index % x_rows, panel_row, sums);
  }
}

}  // namespace qkern::gpu::kernels
