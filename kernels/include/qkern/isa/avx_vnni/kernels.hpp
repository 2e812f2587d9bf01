// The avx_vnni tier: avx2 plus vpdpbusd, which serves every integer product.
#pragma once

#include <immintrin.h>

#include "qkern/isa/avx2/kernels.hpp"
#include "qkern/isa/shared/vnni_emulation.hpp"

#define QKERN_TARGET QKERN_VNNI_TARGET("avx2,fma,f16c,avxvnni")

namespace qkern::detail::inline QKERN_FLAGS::avx_vnni {

using namespace avx2;

// Twelve sums, two weight vectors and a broadcast, of sixteen registers; nibbles also need a mask.
template <class Format>
inline constexpr size_t kDotTileRows = Format::kBits == 8 ? 6 : 5;
inline constexpr size_t kDotTilePanels = 1;
inline constexpr bool kUnsignedWeights = true;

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

#include "qkern/isa/shared/byte_dot_kernels.inl"

}  // namespace qkern::detail::inline QKERN_FLAGS::avx_vnni

#undef QKERN_TARGET
