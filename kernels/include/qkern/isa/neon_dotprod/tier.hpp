// The neon_dotprod tier: NEON and sdot.
#pragma once

#include <arm_neon.h>

#include "qkern/isa/shared/tier.hpp"

// Some compilers hide these instructions' intrinsics unless -march names them, so they are written
// in assembly, behind a directive that enables them. The rest is baseline and needs no attribute.
// They are volatile to keep their order: GCC would hoist the loads and run out of registers.
#define QKERN_TARGET
#if defined(__clang__)
#define QKERN_ENABLE(extension) ".arch armv8.2-a+" extension "\n\t"
#elif defined(__ARM_FEATURE_DOTPROD)
#define QKERN_ENABLE(extension) ".arch_extension " extension "\n\t"
#else
// GNU as takes these extensions only from Armv8.2 on, and its .arch lasts for the rest of the file,
// so this one also allows whatever else the compiler may emit for a CPU without dot products.
#define QKERN_ENABLE(extension) ".arch armv8.3-a+crypto+fp16+sve+" extension "\n\t"
#endif

namespace qkern::detail::inline QKERN_FLAGS::neon_dotprod {

inline constexpr Isa kIsa = Isa::neon_dotprod;
inline constexpr bool kUnsignedWeights = false;
// fmla overwrites its addend, and a copy of that would cost as much as the conversion.
inline constexpr bool kRepaysBiasedSums = false;

#include "qkern/isa/neon_dotprod/vectors.inl"

QKERN_INLINE I32 dot_bytes(I32 sums, I32 weights, I32 values) noexcept {
  asm volatile(QKERN_ENABLE("dotprod") "sdot %0.4s, %1.16b, %2.16b"
               : "+w"(sums)
               : "w"(weights), "w"(values));
  return sums;
}

using AliasedWord [[gnu::may_alias]] = int32_t;

/// Only the first lane is set: a plain load, where a broadcast would take a vector pipe.
QKERN_INLINE I32 load_quad(const int8_t* values) noexcept {
  I32 quad;
  asm volatile("ldr %s0, %1" : "=w"(quad) : "m"(*reinterpret_cast<const AliasedWord*>(values)));
  return quad;
}

QKERN_INLINE I32 dot_quad(I32 sums, I32 weights, I32 quad) noexcept {
  asm volatile(QKERN_ENABLE("dotprod") "sdot %0.4s, %1.16b, %2.4b[0]"
               : "+w"(sums)
               : "w"(weights), "w"(quad));
  return sums;
}

QKERN_INLINE I32 short_factors(I32 values) noexcept {
  return values;
}

QKERN_INLINE I32 dot_shorts(I32 sums, I32 left, I32 right) noexcept {
  return vmlaq_s32(sums, left, right);
}

#include "qkern/isa/shared/byte_dot.inl"

// 24 sums and four weight vectors, of 32 registers.
template <class Operands, class Scheme>
inline constexpr TileShapes kScaledShapes{
    .one_row = {.from_rows = 1, .rows = 1, .panels = 1, .depth = 1024},
    .few_rows = {.from_rows = 2, .rows = 4, .panels = 1, .depth = 1024},
    .many_rows = {.from_rows = 9, .rows = 6, .panels = 1, .depth = 1024, .step_quads = 2}};

inline constexpr TileShapes kDecodingShapes{
    .one_row = {.from_rows = 1, .rows = 1, .panels = 1, .depth = 1024},
    .few_rows = {.from_rows = 2, .rows = 2, .panels = 1, .depth = 1024},
    .many_rows = {.from_rows = 3, .rows = 6, .panels = 1, .depth = 256}};

inline constexpr TileShapes kFloatShapes{
    .one_row = {.from_rows = 1, .rows = 1, .panels = 2, .depth = 256},
    .few_rows = {.from_rows = 2, .rows = 6, .panels = 1, .depth = 256},
    .many_rows = {.from_rows = 13, .rows = 6, .panels = 1, .depth = 256}};

using ExactOneRow =
    ExactPlan<ExactDot, TileShape{.from_rows = 1, .rows = 1, .panels = 1, .depth = 1024},
              ExactLoop{.step_quads = 8, .quads_per_fetch = 1, .chains = 2}>;
using ExactFewRows =
    ExactPlan<ExactDot, TileShape{.from_rows = 2, .rows = 6, .panels = 1, .depth = 1024},
              ExactLoop{.step_quads = 2, .quads_per_fetch = 1}>;
using ExactManyRows =
    ExactPlan<ExactDot, TileShape{.from_rows = 13, .rows = 6, .panels = 1, .depth = 1024},
              ExactFewRows::kLoop>;

}  // namespace qkern::detail::inline QKERN_FLAGS::neon_dotprod

#undef QKERN_TARGET
