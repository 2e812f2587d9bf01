// The avx2 tier: AVX2, FMA and F16C, with sixteen registers.
#pragma once

#include <immintrin.h>

#include "qkern/isa/shared/tier.hpp"

#define QKERN_AVX2_TARGET [[gnu::target("avx2,fma,f16c")]]
#define QKERN_TARGET QKERN_AVX2_TARGET

namespace qkern::detail::inline QKERN_FLAGS::avx2 {

inline constexpr Isa kIsa = Isa::avx2;

#include "qkern/isa/avx2/vectors.inl"

#include "qkern/isa/avx2/dots.inl"

template <class Operands, class Wide>
using CheapestDot =
    PairDotOr<Operands, std::conditional_t<DotFor<SevenBitDot, Operands>, SevenBitDot, Wide>>;

template <class Operands>
using DirectDot = CheapestDot<Operands, WideningDot>;

template <class Operands>
using ExpandedDot = CheapestDot<Operands, WinogradDot>;

// A single row reads four panels: Zen 3 draws a third more from memory than with one.
template <class Operands, class Scheme>
inline constexpr TileShapes kScaledShapes{
    .one_row = {.from_rows = 1, .rows = 1, .panels = 4, .depth = 2048},
    .few_rows = {.from_rows = 2, .rows = 4, .panels = 1, .depth = 1024},
    .many_rows = DotFor<PairDot<true, true>, Operands>
                     ? TileShape{.from_rows = 9, .rows = 6, .panels = 1, .depth = 1024}
                     : TileShape{.from_rows = 13, .rows = 4, .panels = 1, .depth = 512}};

inline constexpr TileShapes kDecodingShapes{
    .one_row = {.from_rows = 1, .rows = 1, .panels = 1, .depth = 1024},
    .few_rows = {.from_rows = 2, .rows = 3, .panels = 1, .depth = 1024},
    .many_rows = {.from_rows = 4, .rows = 6, .panels = 1, .depth = 256}};

inline constexpr TileShapes kFloatShapes{
    .one_row = {.from_rows = 1, .rows = 1, .panels = 2, .depth = 1024},
    .few_rows = {.from_rows = 2, .rows = 6, .panels = 1, .depth = 256},
    .many_rows = {.from_rows = 13, .rows = 6, .panels = 1, .depth = 256}};

// With several panels' streams the loads run far enough ahead alone, and prefetches slow them.
using ExactOneRow =
    ExactPlan<WideningDot, TileShape{.from_rows = 1, .rows = 1, .panels = 4, .depth = 1024},
              ExactLoop{.step_quads = 8, .quads_per_fetch = 0}>;
using ExactFewRows =
    ExactPlan<WinogradDot, TileShape{.from_rows = 2, .rows = 4, .panels = 1, .depth = 1024},
              ExactLoop{.step_quads = 2, .quads_per_fetch = 1}>;
// Widened activations come from L2, in runs too short for the CPU's own prefetcher.
using ExactManyRows = ExactPlan<
    WinogradDot, TileShape{.from_rows = 32, .rows = 4, .panels = 1, .depth = 512},
    ExactLoop{.step_quads = 8, .quads_per_fetch = 2, .expands = true, .fetches_activations = true}>;

}  // namespace qkern::detail::inline QKERN_FLAGS::avx2

#undef QKERN_TARGET
