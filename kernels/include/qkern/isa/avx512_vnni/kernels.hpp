// The avx512_vnni tier: AVX-512 F, DQ, BW, VL and VNNI. One vector is one line of a panel.
#pragma once

#include <immintrin.h>

#include "qkern/isa/avx2/kernels.hpp"
#include "qkern/isa/shared/vnni_emulation.hpp"

#define QKERN_TARGET \
  QKERN_VNNI_TARGET("avx2,fma,f16c,avx512f,avx512dq,avx512bw,avx512vl,avx512vnni")

namespace qkern::detail::inline QKERN_FLAGS::avx512_vnni {

// Float tiles have 24 sums. Dot tiles have 16: eight rows read a narrow strip only once.
inline constexpr size_t kFloatTileRows = 6;
inline constexpr size_t kFloatTilePanels = 4;
inline constexpr size_t kFloatTileDepth = 128;
template <class Format>
inline constexpr size_t kDotTileRows = 8;
inline constexpr size_t kDotTilePanels = 2;
inline constexpr bool kUnsignedWeights = true;

#include "qkern/isa/avx512_vnni/vectors.inl"

#include "qkern/isa/shared/vector_kernels.inl"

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

#include "qkern/isa/shared/byte_dot_kernels.inl"

}  // namespace qkern::detail::inline QKERN_FLAGS::avx512_vnni

#undef QKERN_TARGET
