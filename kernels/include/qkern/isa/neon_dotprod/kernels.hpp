// The neon_dotprod tier: NEON and sdot.
#pragma once

#include <arm_neon.h>

#include "qkern/isa/shared/prerequisites.hpp"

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

// 24 sums and four weight vectors, of 32 registers.
inline constexpr size_t kFloatTileRows = 6;
inline constexpr size_t kFloatTilePanels = 1;
inline constexpr size_t kFloatTileDepth = 256;
template <class Format>
inline constexpr size_t kDotTileRows = 6;
inline constexpr size_t kDotTilePanels = 1;
inline constexpr bool kUnsignedWeights = false;

#include "qkern/isa/neon_dotprod/vectors.inl"

#include "qkern/isa/shared/vector_kernels.inl"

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

#include "qkern/isa/shared/byte_dot_kernels.inl"

}  // namespace qkern::detail::inline QKERN_FLAGS::neon_dotprod

#undef QKERN_TARGET
