// What a tier's folder provides, in a namespace of its own. tile/ builds its kernels from that.
//
//   kIsa                     its name
//   vectors                  kLanes; F32 and I32 with their operators; F64, with half the lanes
//                            splat, load, store, as_bits, as_floats, to_floats, truncate,
//                            multiply_add, wrapping_add, wrapping_multiply, min, max, settle, pin,
//                            sum_lanes, max_lane, load_halves, load_shorts, load_bytes,
//                            load_e4m3, store_bytes, look_up, look_up_shorts, shift_left,
//                            multiply_shorts, multiply_high, field_values, load_pairs,
//                            store_pairs, load_doubles, round_away, low_words
//   DirectDot<Operands>      the Dot of tiles that decode weights in registers
//   ExpandedDot<Operands>    the Dot of tiles that share an expanded strip
//   RowDot                   see tile/row_dots.inl
//   kScaledShapes, kDecodingShapes, kFloatShapes     TileShapes for each family of tiles
//   ExactOneRow, ExactFewRows, ExactManyRows         an ExactPlan each
//
// A tier that only adds an instruction takes the rest from the tier that it extends.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstring>
#include <type_traits>

#include "qkern/base/kernel.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

// Adding these and truncating rounds half away from zero; 0.5 itself would round 0.49999997 up.
inline constexpr float kUnderHalfFloat = 0x1.fffffep-2F;
inline constexpr double kUnderHalfDouble = 0x1.fffffffffffffp-2;

/// What a Dot is asked to multiply: up to `Depth` weights, each an unsigned byte of at most
/// `HighestByte` that stands for itself less `Offset`, by activations of at most `Largest` in size.
template <int HighestByte, int Offset, size_t Depth, int Largest = 127>
struct Operands {
  static constexpr int kHighestByte = HighestByte;
  static constexpr int kOffset = Offset;
  static constexpr size_t kDepth = Depth;
  static constexpr int kLargestActivation = Largest;
};

using ExactOperands8 = Operands<255, 128, kLargestInt32Depth, 128>;

/// What a Dot works out from a run of activations alone.
struct DotTerms {
  int32_t start;       ///< each lane's first sum, which takes the weights' offset back out
  int32_t correction;  ///< for a Dot that can take out only some of it at the start
};

struct Arranged {
  DotTerms terms;
  int32_t total;  ///< of the activations
};

/// A Dot is how a tier multiplies bytes, a quad in each lane at a time:
///
///   kExactFor<Operands>                     whether every such product comes out exactly
///   kQuadBytes                              of four prepared activations
///   arrange<Operands>(values, count, out)   prepares a multiple of 16, and gives what it learnt
///   weights(bytes), activations(quad)       the operands as `accumulate` wants them
///   start(terms), accumulate(sums, weights, activations), total(sums, terms)
///
/// One whose sums must also start from a term of the weights has add_weight_terms(terms, weights).
/// One that serves Foldable formats, whose totals fit int16, also has:
///
///   factors(sub_scales)                     as `add_multiple` wants them
///   add_multiple(to, sums, factors)         adds the total of `sums` times the sub-scales
template <class Dot, class Operands>
concept DotFor = Dot::template kExactFor<Operands>&&
    std::same_as<decltype(Dot::template arrange<Operands>(nullptr, 0, nullptr)), Arranged>;

template <class Dot>
concept NeedsWeightTerms = requires {
  &Dot::add_weight_terms;
};

/// A Dot that has an instruction for four byte products, so narrow weights gain it nothing.
template <class Dot>
concept MultipliesBytes = requires {
  Dot::kRepaysBias;
};

template <class Dot>
concept RepaysBias = Dot::kRepaysBias;

/// Which cache a tile prefetches weights into, as __builtin_prefetch numbers them.
enum class FetchTo { l1 = 3, l2 = 2 };

struct TileShape {
  size_t from_rows;  ///< the fewest rows of a product that take these tiles
  size_t rows;       ///< of the tallest
  size_t panels;     ///< 1, 2 or 4
  size_t depth;      ///< of a strip
  /// The quads to a pass of the inner loop, where the strip is expanded and so has a regular one.
  size_t step_quads = kGroupQuads;
  /// Scaled tiles of up to this many vectors keep their f32 sums in registers between groups.
  size_t held_vectors = 2;
  /// Taller tiles than this take their four panels two at a time.
  size_t wide_rows = rows;
  FetchTo fetch_to = FetchTo::l1;  ///< of scaled tiles
};

/// Indirect formats take so long to decode that a second row already repays expanding them.
constexpr TileShape from_two_rows(TileShape shape) noexcept {
  shape.from_rows = 2;
  return shape;
}

/// Tiles for many rows share an expanded strip; the others read the packed weights.
struct TileShapes {
  TileShape one_row;
  TileShape few_rows;
  TileShape many_rows;
};

/// How an exact tile's inner loop is written out.
struct ExactLoop {
  size_t step_quads;       ///< to a pass; a power of two up to 8
  size_t quads_per_fetch;  ///< between prefetches of the next weights; 0 for none
  size_t chains = 1;       ///< of sums that take the quads in turn, so that none waits for another
  bool expands = false;
  bool fetches_activations = false;
};

template <class TheDot, TileShape Shape, ExactLoop Loop>
struct ExactPlan {
  using Dot = TheDot;
  static constexpr TileShape kShape = Shape;
  static constexpr ExactLoop kLoop = Loop;
};

/// Keeps the compiler from loading early or holding on to what it loaded. In a tile that fills the
/// registers, a second load is free and a spill is not.
[[gnu::always_inline]] inline void forget_loads() noexcept {
  asm volatile("" ::: "memory");
}

}  // namespace qkern::detail::inline QKERN_FLAGS
