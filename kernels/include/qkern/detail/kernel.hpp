// What a tier provides: the row types of the kernel tables. Micro-kernels never allocate, check
// arguments or start threads, and no vector type crosses this boundary.
#pragma once

#include <array>
#include <cstddef>

#include "qkern/detail/layout.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

inline constexpr size_t kMostTileRows = 12;

/// The driver sums a block of outputs at a time, in rows of this many.
inline constexpr size_t kBlockColumns = 128;

/// One tile's work: add `depth` terms to each of its outputs.
struct TileJob {
  const std::byte* activations;  ///< as `prepare` wrote them, from the first group of this depth
  const std::byte* next_activations;  ///< the next tile's, to prefetch
  const std::byte* weights;  ///< the first panel from this depth, or what `expand` made of it
  size_t panel_stride;
  size_t panels;  ///< how many exist; a wider tile reads the last one again
  size_t depth;   ///< whole blocks
  void* sums;     ///< f32 or int32, with rows kBlockColumns apart
  /// If set, each row of sums is first overwritten with these: one a column, in whole panels.
  const void* first_sums;
  /// Weights needed soon: of each panel from here, a tile fetches this many bytes a block of depth.
  /// This and `next_activations` may run past the data's end, and are never read.
  const std::byte* prefetch;
  size_t prefetch_bytes;
};

using Tile = void (*)(const TileJob&);
using PairTerms = void (*)(const std::byte* panel, size_t bytes, uint32_t* terms);

/// One way to multiply activations of type Input by packed weights.
template <class Input>
struct Kernel {
  size_t rows;              ///< of its tallest tile
  size_t columns;           ///< of every tile: whole panels
  size_t depth;             ///< the most for one call of a tile: whole groups
  size_t group_depth;       ///< prepared activations come in groups of this many values,
  size_t group_bytes;       ///< which take this many bytes a row
  size_t row_multiple = 1;  ///< a tile's rows are padded to a multiple of this
  /// Set if the sums must start from Panels::pair_terms: it computes those of one panel.
  PairTerms pair_terms = nullptr;

  /// Converts one tile's rows of `k` values to the form its tiles read, group by group.
  void (*prepare)(const Input* a, size_t rows, size_t k, std::byte* out);

  /// Optional: converts a job's weights once for all the tiles that share them.
  void (*expand)(const TileJob& job, std::byte* out) = nullptr;
  size_t expanded_bytes = 0;

  std::array<Tile, kMostTileRows> tiles;  ///< for 1, 2, ... rows
};

template <class Input>
struct KernelSet {
  Kernel<Input> one_row;
  Kernel<Input> tall;
  /// Optional: a kernel that costs more to start, and the fewest rows that repay it.
  const Kernel<Input>* taller = nullptr;
  size_t taller_rows = SIZE_MAX;

  [[nodiscard]] const Kernel<Input>& for_rows(size_t m) const noexcept {
    return m == 1 ? one_row : m < taller_rows ? tall : *taller;
  }
};

/// A block of sums on its way to the output; `scales` and `bias` start at its first column.
template <class Sum>
struct FinishJob {
  const Sum* sums;
  size_t rows;
  size_t columns;
  size_t depth;  ///< how many terms each sum has, at most
  float a_scale;
  const float* scales;  ///< null: all 1
  const int32_t* bias;  ///< null: none
  Sum* out;
  size_t out_stride;
};

/// Products of f32 activations and one weight format.
struct FloatProductKernels {
  KernelSet<float> f32;
  KernelSet<float> int8;
  void (*finish)(const FinishJob<float>&);
};

/// Exact products of int8 activations and int8 weights, for k up to kLargestInt32Depth.
struct ExactProductKernels {
  KernelSet<int8_t> packed;
  /// The dot products of `a` with each of `rows` plain rows of `b`, `stride` apart.
  void (*row_dots)(const int8_t* a, const int8_t* b, size_t stride, size_t rows, size_t k,
                   int32_t* out);
  void (*finish)(const FinishJob<int32_t>&);
};

/// 131,072 products of -128 and -128 are the first to pass int32.
inline constexpr size_t kLargestInt32Depth = 131'071;

struct QuantizeKernels {
  /// The largest magnitude, which is infinite or NaN if any value is.
  float (*largest_magnitude)(const float* values, size_t count);
  void (*to_int8)(const float* values, size_t count, float inverse_scale, int8_t* out);
  void (*to_nibbles)(const float* values, size_t count, float inverse_scale, uint8_t* out);
  void (*from_nibbles)(const uint8_t* packed, size_t count, float scale, float* out);
};

/// Rows of `width` values; `beta` is null for the RMS norm.
struct NormJob {
  const float* x;
  const float* gamma;
  const float* beta;
  size_t rows;
  size_t width;
  float eps;
  float* out;
};

struct NormKernels {
  void (*layer_norm)(const NormJob&);
  void (*rms_norm)(const NormJob&);
};

}  // namespace qkern::detail::inline QKERN_FLAGS
