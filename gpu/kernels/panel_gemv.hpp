// Products of a few rows, which are bound by the speed of memory.
#pragma once

#include "kernels/int8_units.hpp"
#include "kernels/output.hpp"
#include "kernels/panel_teams.hpp"
#include "kernels/scaled_sum.hpp"

namespace qkern::gpu::kernels {

using ThreadSums = float[kThreadRows];

// A span is scaled once, after its products are added up.
template <class F>
__device__ __forceinline__ void add_products(const Slice<F, kThreadRows>& slice,
                                             const Matrix<const float>& x, std::size_t x_row,
                                             std::size_t col, ThreadSums& sums) {
  using Weights = Slice<F, kThreadRows>;
  constexpr unsigned kSpanQuads = Weights::kSpan / 4;
#pragma unroll
  for (unsigned span = 0; span < Weights::kSpans; ++span) {
    ThreadSums dots = {};
    [[maybe_unused]] float total = 0;
#pragma unroll
    for (unsigned quad = span * kSpanQuads; quad < (span + 1) * kSpanQuads; ++quad) {
      const Float4 inputs = load_floats(x, x_row, col + 4 * quad);
      total += (inputs[0] + inputs[1]) + (inputs[2] + inputs[3]);
#pragma unroll
      for (unsigned row = 0; row < kThreadRows; ++row) {
        const Float4 values = slice.unscaled(row, quad);
#pragma unroll
        for (unsigned i = 0; i < 4; ++i) dots[row] += inputs[i] * values[i];
      }
    }
#pragma unroll
    for (unsigned row = 0; row < kThreadRows; ++row) {
      sums[row] += dots[row] * slice.scale(row, span);
      if constexpr (Weights::kHasMinimum) sums[row] += total * slice.minimum(row, span);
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

template <class F, class Inputs>
__global__ void __launch_bounds__(kThreads, kLeastResident)
    panel_gemv(FloatProduct p, Inputs x, cpu::Panels w) {
  multiply_panels<F, float>(
      p.x.rows, w,
      [&](const Slice<F, kThreadRows>& slice, std::size_t x_row, std::size_t col,
          ThreadSums& sums) { add_products(slice, x, x_row, col, sums); },
      [&](std::size_t row, std::size_t col, float sum) { store_output(p, row, col, sum); });
}

}  // namespace qkern::gpu::kernels
