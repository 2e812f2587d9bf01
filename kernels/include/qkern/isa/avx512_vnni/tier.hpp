// The avx512_vnni tier: AVX-512 F, DQ, BW, VL and VNNI. One vector is one line of a panel.
#pragma once

#include <immintrin.h>

#include "qkern/base/cpu.hpp"
#include "qkern/isa/avx2/tier.hpp"
#include "qkern/isa/shared/vnni_emulation.hpp"

#define QKERN_AVX512_VNNI_TARGET \
  QKERN_VNNI_TARGET("avx2,fma,f16c,avx512f,avx512dq,avx512bw,avx512vl,avx512vnni")
#define QKERN_TARGET QKERN_AVX512_VNNI_TARGET

namespace qkern::detail::inline QKERN_FLAGS::avx512_vnni {

inline constexpr Isa kIsa = Isa::avx512_vnni;
inline constexpr bool kUnsignedWeights = true;
inline constexpr bool kRepaysBiasedSums = true;

#include "qkern/isa/avx512_vnni/vectors.inl"

QKERN_INLINE I32 dot_bytes(I32 sums, I32 weights, I32 values) noexcept {
#if defined(QKERN_EMULATED_VNNI_HEADER)
  return lanes(QKERN_VNNI(_mm512_dpbusd_epi32)(raw(sums), raw(weights), raw(values)));
#else
  // With the intrinsic, GCC reorders and copies the sums until they no longer fit the registers.
  asm volatile("vpdpbusd {%2, %1, %0|%0, %1, %2}" : "+v"(sums) : "v"(weights), "v"(values));
  return sums;
#endif
}

QKERN_INLINE I32 load_quad(const int8_t* values) noexcept {
  return splat(read_unaligned<int32_t>(values));
}

QKERN_INLINE I32 dot_quad(I32 sums, I32 weights, I32 quad) noexcept {
  return dot_bytes(sums, weights, quad);
}

QKERN_INLINE I32 short_factors(I32 values) noexcept {
  return values & splat(0xffff);
}

QKERN_INLINE I32 dot_shorts(I32 sums, I32 left, I32 right) noexcept {
#if defined(QKERN_EMULATED_VNNI_HEADER)
  return lanes(QKERN_VNNI(_mm512_dpwssd_epi32)(raw(sums), raw(left), raw(right)));
#else
  asm volatile("vpdpwssd {%2, %1, %0|%0, %1, %2}" : "+v"(sums) : "v"(left), "v"(right));
  return sums;
#endif
}

#include "qkern/isa/shared/byte_dot.inl"

/// AVX512_BF16, which not every CPU of this tier has. Subnormal numbers count as zero.
struct Bf16Dot {
  static constexpr size_t kDepth = 2;

  QKERN_INLINE static F32 accumulate(F32 sums, F32 weights, F32 activations) noexcept {
#if defined(QKERN_EMULATED_VNNI_HEADER)
    return emulated::dot_bf16(sums, weights, activations);
#else
    asm volatile("vdpbf16ps {%2, %1, %0|%0, %1, %2}" : "+v"(sums) : "v"(weights), "v"(activations));
    return sums;
#endif
  }
};

inline constexpr TileShape kBf16Shape{.from_rows = 9, .rows = 6, .panels = 4, .depth = 256};

// Two strips of 8-bit weights would crowd L1.
template <class Operands>
inline constexpr FetchTo kDirectFetch =
    Operands::kHighestByte == UINT8_MAX ? FetchTo::l2 : FetchTo::l1;

// Wide tiles need the fewest instructions for each multiply, which counts when another thread
// shares the core. Two panels leave the registers to hold a tall tile's f32 sums as well, unless
// minima need them. The more there is to decode, the sooner expanding pays.
template <class Operands, class Scheme>
inline constexpr TileShapes kScaledShapes{
    .one_row =
        {.from_rows = 1, .rows = 1, .panels = 4, .depth = 256, .fetch_to = kDirectFetch<Operands>},
    .few_rows = {.from_rows = 2, .rows = 8, .panels = 4, .depth = 256, .wide_rows = 4},
    .many_rows =
        Scheme::kHasMinimum
            ? TileShape{.from_rows = 9, .rows = 6, .panels = 4, .depth = 256, .step_quads = 2}
            : TileShape{.from_rows = Scheme::kSpans > 1 ? 9 : 17,
                        .rows = 6,
                        .panels = 2,
                        .depth = 512,
                        .held_vectors = 12}};

inline constexpr TileShapes kDecodingShapes{
    .one_row = {.from_rows = 1, .rows = 1, .panels = 1, .depth = 1024},
    .few_rows = {.from_rows = 2, .rows = 3, .panels = 1, .depth = 1024},
    .many_rows = {.from_rows = 4, .rows = 6, .panels = 4, .depth = 128}};

inline constexpr TileShapes kFloatShapes{
    .one_row = {.from_rows = 1, .rows = 1, .panels = 4, .depth = 64},
    .few_rows = {.from_rows = 2, .rows = 8, .panels = 4, .depth = 128, .wide_rows = 6},
    .many_rows = {.from_rows = 17, .rows = 6, .panels = 4, .depth = 128}};

// With one multiply a line the loads run far enough ahead alone, and prefetches slow them. A few
// rows wait on memory and want their strip in L1; many gain more from a long one.
using ExactOneRow =
    ExactPlan<ExactDot, TileShape{.from_rows = 1, .rows = 1, .panels = 4, .depth = 1024},
              ExactLoop{.step_quads = 8, .quads_per_fetch = 0, .chains = 2}>;
using ExactFewRows =
    ExactPlan<ExactDot,
              TileShape{.from_rows = 2, .rows = 8, .panels = 4, .depth = 256, .wide_rows = 6},
              ExactLoop{.step_quads = 2, .quads_per_fetch = 1}>;
using ExactManyRows =
    ExactPlan<ExactDot, TileShape{.from_rows = 17, .rows = 6, .panels = 4, .depth = 512},
              ExactLoop{.step_quads = 4, .quads_per_fetch = 4}>;

}  // namespace qkern::detail::inline QKERN_FLAGS::avx512_vnni

#undef QKERN_TARGET
