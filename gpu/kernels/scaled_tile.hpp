// The tall product with int8 activations: 64 rows of them by 128 or 32 rows of weights. Each thread
// stages one group of weights a step, so the thin tile's steps are four times as deep. Staging
// expands any format to signed bytes and f32 scales, so the arithmetic depends only on the term,
// the span and whether there are minima.
#pragma once

#include "kernels/int8_units.hpp"
#include "kernels/output.hpp"
#include "kernels/scaled_sum.hpp"
#include "kernels/slice.hpp"

namespace qkern::gpu::kernels {

inline constexpr unsigned kScaledRows = 64;
inline constexpr unsigned kWideCols = 128;
inline constexpr unsigned kThinCols = 32;

// What a step's arithmetic depends on.
template <unsigned kTileCols, unsigned kTermDepth, unsigned kSpanDepth, bool kMinima>
struct ScaledStep {
  static constexpr unsigned kCols = kTileCols;
  static constexpr unsigned kTerm = kTermDepth;
  static constexpr unsigned kSpan = kSpanDepth;
  static constexpr bool kHasMinimum = kMinima;
  static constexpr unsigned kGroups = kThreads / kCols;
  static constexpr unsigned kDepth = kGroups * kGroupDepth;
  static constexpr unsigned kChunks = kDepth / kChunkBytes;
};

// One operand's step. `scales` go by terms. For each span, `offsets` has the weights' minima or the
// activations' totals.
template <class Step, unsigned kRows>
struct Staged {
  SharedRows<kRows, Step::kChunks> values;
  float scales[Step::kDepth / Step::kTerm][kRows];
  float offsets[Step::kHasMinimum ? Step::kDepth / Step::kSpan : 1][kRows];
};

// A chunk that is only ever copied whole would be kept in scratch memory by hipcc.
__device__ __forceinline__ Chunk by_words(const Chunk& chunk) {
  return {chunk[0], chunk[1], chunk[2], chunk[3]};
}

// A thread's share of a step's activations, whose scales are zero outside the matrix.
template <class Step>
class InputChunks {
 public:
  // Past the edge it reads the first group.
  __device__ __forceinline__ void fetch(const QuantizedRows& x, std::size_t rows,
                                        std::size_t first_row, std::size_t first_group) {
    const std::size_t group = first_group + own_chunk() / 2;
#pragma unroll
    for (unsigned pass = 0; pass < kPasses; ++pass) {
      const std::size_t row = first_row + own_row(pass);
      inside_[pass] = row < rows && group < x.groups;
      const std::size_t index = inside_[pass] ? row * x.groups + group : 0;
      values_[pass] =
          by_words(reinterpret_cast<const Chunk*>(x.values)[2 * index + threadIdx.x % 2]);
      headers_[pass] = x.scales[index];
    }
  }

  __device__ __forceinline__ void stage(Staged<Step, kScaledRows>& to) const {
    const unsigned k = own_chunk() * kChunkBytes;
#pragma unroll
    for (unsigned pass = 0; pass < kPasses; ++pass) {
      const unsigned row = own_row(pass);
      to.values[row][own_chunk()] = by_words(values_[pass]);
      if (k % Step::kTerm == 0)
        to.scales[k / Step::kTerm][row] = inside_[pass] ? headers_[pass].scale : 0;
      if (Step::kHasMinimum && k % Step::kSpan == 0) {
        to.offsets[k / Step::kSpan][row] =
            inside_[pass] ? scaled_total<Step::kSpan>(headers_[pass], own_chunk() % 2) : 0;
      }
    }
  }

 private:
  static constexpr unsigned kPassRows = kThreads / Step::kChunks;
  static constexpr unsigned kPasses = kScaledRows / kPassRows;

  __device__ static unsigned own_chunk() {
    return threadIdx.x % Step::kChunks;
  }
  __device__ static unsigned own_row(unsigned pass) {
    return pass * kPassRows + threadIdx.x / Step::kChunks;
  }

  Chunk values_[kPasses];
  GroupScale headers_[kPasses];
  bool inside_[kPasses];
};

template <class Step, class Weights>
__device__ __forceinline__ void stage_weights(const Weights& slice, Staged<Step, Step::kCols>& to) {
  const unsigned row = threadIdx.x % Step::kCols;
  const unsigned group = threadIdx.x / Step::kCols;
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

template <class Units, class Step>
__device__ __forceinline__ void add_step(const Staged<Step, kScaledRows>& x,
                                         const Staged<Step, Step::kCols>& w,
                                         float (&sums)[Units::kSums]) {
  constexpr unsigned kTermChunks = Step::kTerm / kChunkBytes;
  constexpr unsigned kTermSpans = Step::kTerm / Step::kSpan;
#pragma unroll 1
  for (unsigned term = 0; term < Step::kChunks / kTermChunks; ++term) {
    int dots[Units::kSums] = {};
    Units::template multiply<kTermChunks>(x.values, w.values, term * kTermChunks, dots);
#pragma unroll
    for (unsigned i = 0; i < Units::kSums; ++i) {
      const TileOffset at = Units::offset_of(i);
      sums[i] = add_term(sums[i], dots[i], w.scales[term][at.col], x.scales[term][at.row]);
      if constexpr (Step::kHasMinimum) {
#pragma unroll
        for (unsigned j = 0; j < kTermSpans; ++j) {
          const unsigned span = term * kTermSpans + j;
          sums[i] = fmaf(w.offsets[span][at.col], x.offsets[span][at.row], sums[i]);
        }
      }
    }
  }
}

inline std::size_t scaled_tile_count(const FloatProduct& problem, unsigned tile_cols) {
  return ceil_div(problem.y.rows, kScaledRows) * ceil_div(problem.y.cols, tile_cols);
}

template <class F, unsigned kCols, class Weights = Slice<F, 1>>
using StepOf = ScaledStep<kCols, Weights::kTerm, Weights::kSpan, Weights::kHasMinimum>;

// On AMD a tile may need over half of the shared memory, and on gfx906 of the registers.
template <class Step>
inline constexpr unsigned kResidentTiles =
#if defined(__gfx906__)
    1;
#elif defined(__AMDGCN__)
    sizeof(Staged<Step, kScaledRows + Step::kCols>) > 32768 ? 1 : kLeastResident;
#else
    kLeastResident;
#endif

template <class F, template <unsigned, unsigned> class UnitsOf, unsigned kCols>
__global__ void __launch_bounds__(kThreads, (kResidentTiles<StepOf<F, kCols>>))
    scaled_tiled(FloatProduct p, QuantizedRows x, cpu::Panels w) {
  using Units = UnitsOf<kScaledRows, kCols>;
  using Weights = Slice<F, 1>;
  using Step = StepOf<F, kCols>;
  __shared__ Staged<Step, kScaledRows> shared_x;
  __shared__ Staged<Step, kCols> shared_w;
  if (!Units::available()) return;
  const std::size_t tiles_down = ceil_div(p.x.rows, kScaledRows);

  for (std::size_t index = blockIdx.x; index < tiles_down * ceil_div(w.rows, kCols);
       index += gridDim.x) {
    const std::size_t first_row = index % tiles_down * kScaledRows;
    const std::size_t first_col = index / tiles_down * kCols;
    const auto fetch_weights = [&](std::size_t group) {
      return Weights(w, first_col + threadIdx.x % kCols,
                     (group + threadIdx.x / kCols) * kGroupDepth);
    };
    float sums[Units::kSums] = {};
    InputChunks<Step> next_x{};
    if (x.groups != 0) next_x.fetch(x, p.x.rows, first_row, 0);
    Weights next_w = fetch_weights(0);
    for (std::size_t group = 0; group < x.groups; group += Step::kGroups) {
      next_x.stage(shared_x);
      stage_weights<Step>(next_w, shared_w);
      __syncthreads();
      next_x.fetch(x, p.x.rows, first_row, group + Step::kGroups);  // in flight meanwhile
      next_w = fetch_weights(group + Step::kGroups);
      add_step<Units, Step>(shared_x, shared_w, sums);
      __syncthreads();
    }
    for_each_sum<Units>(sums, [&](TileOffset at, float sum) {
      store_output(p, first_row + at.row, first_col + at.col, sum);
    });
  }
}

}  // namespace qkern::gpu::kernels
