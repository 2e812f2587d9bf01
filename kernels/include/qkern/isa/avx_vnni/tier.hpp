// The avx_vnni tier: avx2 plus vpdpbusd, which serves every integer product.
#pragma once

#include <immintrin.h>

#include "qkern/isa/avx2/tier.hpp"
#include "qkern/isa/shared/vnni_emulation.hpp"

#define QKERN_AVX_VNNI_TARGET QKERN_VNNI_TARGET("avx2,fma,f16c,avxvnni")
#define QKERN_TARGET QKERN_AVX_VNNI_TARGET

namespace qkern::detail::inline QKERN_FLAGS::avx_vnni {

using namespace avx2;

inline constexpr Isa kIsa = Isa::avx_vnni;
inline constexpr bool kUnsignedWeights = true;
inline constexpr bool kRepaysBiasedSums = true;

QKERN_INLINE I32 dot_bytes(I32 sums, I32 weights, I32 values) noexcept {
#if defined(QKERN_EMULATED_VNNI_HEADER)
  return lanes(QKERN_VNNI(_mm256_dpbusd_epi32)(raw(sums), raw(weights), raw(values)));
#else
  // With the intrinsic, GCC reorders and copies the sums until they no longer fit the registers.
  asm volatile("%{vex%} vpdpbusd {%2, %1, %0|%0, %1, %2}" : "+x"(sums) : "x"(weights), "x"(values));
  return sums;
#endif
}

QKERN_INLINE I32 dot_quad(I32 sums, I32 weights, I32 quad) noexcept {
  return dot_bytes(sums, weights, quad);
}

QKERN_INLINE I32 short_factors(I32 values) noexcept {
  return values & splat(0xffff);
}

QKERN_INLINE I32 dot_shorts(I32 sums, I32 left, I32 right) noexcept {
#if defined(QKERN_EMULATED_VNNI_HEADER)
  return lanes(QKERN_VNNI(_mm256_dpwssd_epi32)(raw(sums), raw(left), raw(right)));
#else
  asm volatile("%{vex%} vpdpwssd {%2, %1, %0|%0, %1, %2}" : "+x"(sums) : "x"(left), "x"(right));
  return sums;
#endif
}

#include "qkern/isa/shared/byte_dot.inl"

// Twelve sums, two weight vectors and a broadcast, of sixteen registers.
template <class Operands, class Scheme>
inline constexpr TileShapes kScaledShapes{
    .one_row = {.from_rows = 1, .rows = 1, .panels = 2, .depth = 1024},
    .few_rows = {.from_rows = 2, .rows = 4, .panels = 1, .depth = 1024},
    .many_rows = {.from_rows = 9, .rows = 6, .panels = 1, .depth = 1024, .step_quads = 2}};

using ExactOneRow =
    ExactPlan<ExactDot, TileShape{.from_rows = 1, .rows = 1, .panels = 1, .depth = 1024},
              ExactLoop{.step_quads = 8, .quads_per_fetch = 1, .chains = 4}>;
using ExactFewRows =
    ExactPlan<ExactDot, TileShape{.from_rows = 2, .rows = 3, .panels = 1, .depth = 1024},
              ExactLoop{.step_quads = 2, .quads_per_fetch = 1, .chains = 2}>;
using ExactManyRows =
    ExactPlan<ExactDot, TileShape{.from_rows = 4, .rows = 6, .panels = 1, .depth = 1024},
              ExactLoop{.step_quads = 2, .quads_per_fetch = 1}>;

}  // namespace qkern::detail::inline QKERN_FLAGS::avx_vnni

#undef QKERN_TARGET
