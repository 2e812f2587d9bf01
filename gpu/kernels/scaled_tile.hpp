// The tall product with int8 activations: 64 rows of them by 128 rows of weights, two groups of k
// at a time. Staging expands any format to signed bytes and f32 scales, so the arithmetic depends
// only on the term, the span and whether there are minima.
#pragma once

#include "kernels/int8_units.hpp"
#include "kernels/output.hpp"
#include "kernels/scaled_sum.hpp"
#include "kernels/slice.hpp"

namespace qkern::gpu::kernels {

inline constexpr unsigned kScaledRows = 64;
inline constexpr unsigned kScaledCols = 128;
inline constexpr unsigned kStepGroups = kStepChunks * kChunkBytes / kGroupDepth;
static_assert(kScaledRows * kStepChunks == kThreads && kScaledCols * kStepGroups == kThreads,
              "each thread stages a chunk of activations and a group of weights");

// One operand's step. `scales` go by terms. For each span, `offsets` has the weights' minima or the
// activations' totals.
template <unsigned kRows>
struct Staged {
  SharedRows<kRows> values;
  float scales[kStepChunks][kRows];
  float offsets[kStepChunks][kRows];
};

// A chunk that is only ever copied whole would be kept in scratch memory by hipcc.
__device__ __forceinline__ Chunk by_words(const Chunk& chunk) {
  return {chunk[0], chunk[1], chunk[2], chunk[3]};
}

// A thread's share of a step's activations, whose scales are zero outside the matrix.
struct InputChunk {
  // Past the edge it reads the first group.
  __device__ __forceinline__ void fetch(const QuantizedRows& x, std::size_t rows,
                                        std::size_t first_row, std::size_t first_group) {
    const std::size_t row = first_row + threadIdx.x / kStepChunks;
    const std::size_t group = first_group + threadIdx.x % kStepChunks / 2;
    inside = row < rows && group < x.groups;
    const std::size_t index = inside ? row * x.groups + group : 0;
    values = by_words(reinterpret_cast<const Chunk*>(x.values)[2 * index + threadIdx.x % 2]);
    header = x.scales[index];
  }

  template <unsigned kTerm, unsigned kSpan>
  __device__ __forceinline__ void stage(Staged<kScaledRows>& to) const {
    const unsigned row = threadIdx.x / kStepChunks;
    const unsigned chunk = threadIdx.x % kStepChunks;
    to.values[row][chunk] = by_words(values);
    if (chunk * kChunkBytes % kSpan != 0) return;
    if (chunk * kChunkBytes % kTerm == 0) {
      to.scales[chunk * kChunkBytes / kTerm][row] = inside ? header.scale : 0;
    }
    to.offsets[chunk * kChunkBytes / kSpan][row] =
        inside ? scaled_total<kSpan>(header, chunk % 2) : 0;
  }

  Chunk values;
  GroupScale header;
  bool inside;
};

template <class Weights>
__device__ __forceinline__ void stage_weights(const Weights& slice, Staged<kScaledCols>& to) {
  const unsigned row = threadIdx.x % kScaledCols;
  const unsigned group = threadIdx.x / kScaledCols;
  to.values[row][2 * group] = slice.values(0, 0);
  to.values[row][2 * group + 1] = slice.values(0, 1);
#pragma unroll
  for (unsigned term = 0; term < Weights::kTerms; ++term) {
    to.scales[group * Weights::kTerms + term][row] = slice.term_scale(0, term);
  }
  if constexpr (Weights::kHasMinimum) {
#pragma unroll
    for (unsigned span = 0; span < Weights::kSpans; ++span) {
      to.offsets[group * Weights::kSpans + span][row] = slice.minimum(0, span);
    }
  }
}

template <class Units, unsigned kTerm, unsigned kSpan, bool kHasMinimum>
__device__ __forceinline__ void add_step(const Staged<kScaledRows>& x, const Staged<kScaledCols>& w,
                                         float (&sums)[Units::kSums]) {
  constexpr unsigned kTermChunks = kTerm / kChunkBytes;
  constexpr unsigned kTermSpans = kTerm / kSpan;
#pragma unroll 1
  for (unsigned term = 0; term < kStepChunks / kTermChunks; ++term) {
    int dots[Units::kSums] = {};
    Units::template multiply<kTermChunks>(x.values, w.values, term * kTermChunks, dots);
#pragma unroll
    for (unsigned i = 0; i < Units::kSums; ++i) {
      const TileOffset at = Units::offset_of(i);
      sums[i] = add_term(sums[i], dots[i], w.scales[term][at.col], x.scales[term][at.row]);
      if constexpr (kHasMinimum) {
#pragma unroll
        for (unsigned j = 0; j < kTermSpans; ++j) {
          const unsigned span = term * kTermSpans + j;
          sums[i] = fmaf(w.offsets[span][at.col], x.offsets[span][at.row], sums[i]);
        }
      }
    }
  }
}

template <class F, template <unsigned, unsigned> class UnitsOf>
__global__ void __launch_bounds__(kThreads)
    scaled_tiled(FloatProduct p, QuantizedRows x, cpu::Panels w) {
  using Units = UnitsOf<kScaledRows, kScaledCols>;
  using Weights = Slice<F, 1>;
  __shared__ Staged<kScaledRows> shared_x;
  __shared__ Staged<kScaledCols> shared_w;
  if (!Units::available()) return;
  const std::size_t tiles_down = ceil_div(p.x.rows, kScaledRows);

  for (std::size_t index = blockIdx.x; index < tiles_down * ceil_div(w.rows, kScaledCols);
       index += gridDim.x) {
    const std::size_t first_row = index % tiles_down * kScaledRows;
    const std::size_t first_col = index / tiles_down * kScaledCols;
    const auto fetch_weights = [&](std::size_t group) {
      return Weights(w, first_col + threadIdx.x % kScaledCols,
                     (group + threadIdx.x / kScaledCols) * kGroupDepth);
    };
    float sums[Units::kSums] = {};
    InputChunk next_x{};
    if (x.groups != 0) next_x.fetch(x, p.x.rows, first_row, 0);
    Weights next_w = fetch_weights(0);
    for (std::size_t group = 0; group < x.groups; group += kStepGroups) {
      next_x.stage<Weights::kTerm, Weights::kSpan>(shared_x);
      stage_weights(next_w, shared_w);
      __syncthreads();
      next_x.fetch(x, p.x.rows, first_row, group + kStepGroups);  // in flight meanwhile
      next_w = fetch_weights(group + kStepGroups);
      add_step<Units, Weights::kTerm, Weights::kSpan, Weights::kHasMinimum>(shared_x, shared_w,
                                                                            sums);
      __syncthreads();
    }
    for_each_sum<Units>(sums, [&](TileOffset at, float sum) {
      store_output(p, first_row + at.row, first_col + at.col, sum);
    });
  }
}

}  // namespace qkern::gpu::kernels
