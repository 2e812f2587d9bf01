// The boundary between the engine and a tier: jobs, and tables of the kernels that do them. A
// kernel never allocates, checks arguments or starts threads, and no vector type crosses here.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>

#include "qkern/base/layout.hpp"
#include "qkern/base/options.hpp"

namespace qkern::detail::inline QKERN_RELEASE {

inline constexpr size_t kMostTileRows = 16;

/// The driver sums a *patch* of outputs at a time, in rows of this many.
inline constexpr size_t kPatchColumns = 128;

/// Exact products take int8 activations and sum in int32; the others take and sum f32.
template <class Input>
using SumOf = std::conditional_t<std::is_same_v<Input, float>, float, int32_t>;

/// Rows of activations.
template <class Input>
struct Rows {
  const Input* values;  ///< may be null, with no stride, if they are quantized
  size_t count;
  size_t depth;
  size_t stride;
  /// The same rows as int8, if the caller has them so: whole groups, one row after the other.
  const QuantizedGroup* quantized = nullptr;
  /// If set, row i is row picks[i] of the values.
  const size_t* picks = nullptr;

  /// One row, which needs no picks.
  [[nodiscard]] QKERN_MEMBER Rows row(size_t index) const noexcept {
    return Rows{values, count, depth, stride, quantized}.part(
        picks != nullptr ? picks[index] : index, 1);
  }

  [[nodiscard]] QKERN_MEMBER Rows part(size_t first, size_t rows) const noexcept {
    if (picks != nullptr) return {values, rows, depth, stride, quantized, picks + first};
    const size_t groups = divide_up(depth, kGroupDepth);
    return {values + first * stride, rows, depth, stride,
            quantized != nullptr ? quantized + first * groups : nullptr};
  }
};

/// Where a product goes: out (+)= scale * sums + bias. No member has a default, since that
/// would give an array of these a constructor whose symbol names no flags.
template <class Sum>
struct Destination {
  Sum* out;
  size_t stride;
  float scale;
  const Sum* bias;  ///< null: none
  bool accumulate;  ///< f32 only

  /// The part that starts at this row and column.
  [[nodiscard]] QKERN_MEMBER Destination from(size_t row, size_t column) const noexcept {
    return {out + row * stride + column, stride, scale, bias != nullptr ? bias + column : nullptr,
            accumulate};
  }
};

/// One tile's work: add `depth` terms to each of its outputs.
struct TileJob {
  const std::byte* activations;       ///< as `prepare` wrote them, from the start of this depth
  const std::byte* next_activations;  ///< the next tile's, to prefetch
  const std::byte* weights;  ///< the first panel from this depth, or what `expand` made of it
  size_t panel_stride;
  size_t panels;  ///< how many exist; a wider tile reads the last one again
  size_t depth;   ///< whole groups; whole blocks, unless they were expanded
  void* sums;     ///< f32 or int32, with rows kPatchColumns apart
  /// If set, each row of sums is first overwritten with these: one a column, in whole panels.
  const void* first_sums;
  /// Weights needed soon: of each panel from here, a tile fetches `prefetch_bytes` a group of
  /// depth. This and `next_activations` may run past the data's end, and are never read.
  const std::byte* prefetch;
  size_t prefetch_stride;
  size_t prefetch_bytes;
};

using Tile = void (*)(const TileJob&);
using PairTerms = void (*)(const std::byte* panel, size_t bytes, uint32_t* terms);

/// What a kernel must put back when it leaves the CPU.
struct SavedState {
  std::byte bytes[64];
};

/// All of a kernel that does not depend on the type of the caller's activations.
struct KernelTiles {
  Isa isa;
  Activations activations;
  size_t from_rows;         ///< the fewest rows of a product that repay it
  size_t rows;              ///< of its tallest tile
  size_t columns;           ///< of every tile: whole panels
  size_t depth;             ///< the most for one call of a tile
  size_t piece_depth;       ///< prepared activations come in pieces of this power of two,
  size_t piece_bytes;       ///< which take this many bytes a row
  size_t row_multiple = 1;  ///< a tile's rows are padded to a multiple of this
  bool narrows = false;     ///< given one panel, it gives the same bits and keeps up with memory
  size_t block_depth = kGroupDepth;  ///< strips may start only at its multiples
  /// Set if the sums must start from Panels::pair_terms: it computes those of one panel.
  PairTerms pair_terms = nullptr;
  /// Its sums are int32 until the output stage, and an f32 scale a row follows a tile's pieces.
  bool scales_rows = false;

  /// Optional: converts `depth` values of a panel, from `first`, for the tiles that share them.
  void (*expand)(const std::byte* panel, size_t first, size_t depth, std::byte* out) = nullptr;
  size_t expanded_panel_bytes = 0;

  /// Optional: sets the CPU up for tiles of `rows` rows or one fewer, and puts it back afterwards.
  void (*enter)(size_t rows, SavedState& saved) = nullptr;
  void (*leave)(const SavedState& saved) = nullptr;

  /// For 1, 2, ... rows. Heights that `from_rows` rules out are null.
  std::array<Tile, kMostTileRows> tiles;
};

/// One way to multiply activations of type Input by packed weights.
template <class Input>
struct Kernel : KernelTiles {
  /// Converts one tile's rows to the form that it reads: the first piece of each, then the second.
  void (*prepare)(const Rows<Input>& rows, std::byte* out);
};

/// Each kernel costs more to start than the one before it, and less a row.
template <class Input>
struct KernelSet {
  Kernel<Input> one_row;
  Kernel<Input> few_rows;
  Kernel<Input> many_rows;

  [[nodiscard]] QKERN_MEMBER Tiles tiles_for(size_t m) const noexcept {
    if (m >= many_rows.from_rows) return Tiles::many_rows;
    return m >= few_rows.from_rows ? Tiles::few_rows : Tiles::one_row;
  }

  [[nodiscard]] QKERN_MEMBER constexpr const Kernel<Input>& operator[](Tiles tiles) const noexcept {
    return tiles == Tiles::one_row ? one_row : tiles == Tiles::few_rows ? few_rows : many_rows;
  }
};

/// Sums on their way to the output; `scales` and `to` start at their first row and column.
template <class Sum>
struct FinishJob {
  const Sum* sums;
  size_t rows;
  size_t columns;
  size_t depth;         ///< how many terms each sum has, at most
  const float* scales;  ///< null: all 1
  Destination<Sum> to;
  /// Set by a kernel that scales rows: the sums are the bits of int32s, to be multiplied by these.
  const float* activation_scales = nullptr;
};

template <class Sum>
using Finish = void (*)(const FinishJob<Sum>&);

/// Products of f32 activations and one format.
struct FloatProductKernels {
  /// In the order of all_activations; null for a kind that the format or the tier lacks.
  const KernelSet<float>* sets[all_activations.size()];
  Finish<float> finish;
};

/// Exact products of int8 activations and row_int8, for k up to kLargestInt32Depth.
struct ExactProductKernels {
  KernelSet<int8_t> packed;
  /// The dot products of `a` with each of `rows` plain rows of `b`, `stride` apart.
  void (*row_dots)(const int8_t* a, const int8_t* b, size_t stride, size_t rows, size_t k,
                   int32_t* out);
  Finish<int32_t> finish;
};

/// 131,072 products of -128 and -128 are the first to pass int32.
inline constexpr size_t kLargestInt32Depth = 131'071;

struct QuantizeKernels {
  /// The largest magnitude, which is infinite or NaN if any value is.
  float (*largest_magnitude)(const float* values, size_t count);
  void (*to_int8)(const float* values, size_t count, float inverse_scale, int8_t* out);
  /// Activations, with zeros after the last to fill its group.
  void (*to_groups)(const float* values, size_t count, QuantizedGroup* out);
};

struct NibbleKernels {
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

using Norm = void (*)(const NormJob&);

}  // namespace qkern::detail::inline QKERN_RELEASE
