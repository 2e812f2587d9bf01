// The portable tier. xsimd has no widening multiply, so bytes are multiplied as int16.
#pragma once

#include "qkern/isa/portable/vectors.hpp"

#define QKERN_TARGET

namespace qkern::detail::inline QKERN_FLAGS::portable {

inline constexpr Isa kIsa = Isa::portable;

#include "qkern/isa/shared/field_values.inl"
#include "qkern/isa/shared/look_up_shorts.inl"

#include "qkern/isa/portable/dots.inl"

template <class Operands>
using DirectDot = PairDotOr<Operands, NegatedDot>;

template <class Operands>
using ExpandedDot = DirectDot<Operands>;

// Twelve sums or fewer, which leaves room in sixteen registers.
inline constexpr size_t kTallRows = kLanes == 4 ? 3 : 6;

template <class Operands, class Scheme>
inline constexpr TileShapes kScaledShapes{
    .one_row = {.from_rows = 1, .rows = 1, .panels = 1, .depth = 1024},
    .few_rows = {.from_rows = 1, .rows = 1, .panels = 1, .depth = 1024},
    .many_rows = {.from_rows = 2, .rows = kTallRows, .panels = 1, .depth = 512, .step_quads = 2}};

inline constexpr TileShapes kDecodingShapes{
    .one_row = {.from_rows = 1, .rows = 1, .panels = 1, .depth = 1024},
    .few_rows = {.from_rows = 1, .rows = 1, .panels = 1, .depth = 1024},
    .many_rows = {.from_rows = 2, .rows = kTallRows, .panels = 1, .depth = 256}};

inline constexpr TileShapes kFloatShapes{
    .one_row = {.from_rows = 1, .rows = 1, .panels = kLanes / 4, .depth = 256},
    .few_rows = {.from_rows = 1, .rows = 1, .panels = kLanes / 4, .depth = 256},
    .many_rows = {.from_rows = 2, .rows = kTallRows, .panels = 1, .depth = 256}};

using ExactOneRow =
    ExactPlan<NegatedDot, TileShape{.from_rows = 1, .rows = 1, .panels = 1, .depth = 1024},
              ExactLoop{.step_quads = 2, .quads_per_fetch = 1}>;
using ExactFewRows = ExactOneRow;
using ExactManyRows =
    ExactPlan<NegatedDot, TileShape{.from_rows = 2, .rows = kTallRows, .panels = 1, .depth = 512},
              ExactLoop{.step_quads = 1, .quads_per_fetch = 1, .expands = true}>;

}  // namespace qkern::detail::inline QKERN_FLAGS::portable

#undef QKERN_TARGET
