// The avx2 tier: AVX2, FMA and F16C, with sixteen registers.
#pragma once

#include <immintrin.h>

#include "qkern/isa/shared/prerequisites.hpp"

#define QKERN_TARGET [[gnu::target("avx2,fma,f16c")]]

namespace qkern::detail::inline QKERN_FLAGS::avx2 {

inline constexpr size_t kFloatTileRows = 6;
inline constexpr size_t kFloatTilePanels = 1;
inline constexpr size_t kFloatTileDepth = 256;

#include "qkern/isa/avx2/vectors.inl"

#include "qkern/isa/shared/vector_kernels.inl"

#include "qkern/isa/avx2/dots.inl"
#include "qkern/isa/shared/dot_tiles.inl"
#include "qkern/isa/shared/row_dots.inl"

#include "qkern/isa/avx2/winograd.inl"

inline constexpr ExactProductKernels kExactProduct{
    {.one_row = dot_kernel<WideningDot<1024>, int8_t, 1>(),
     .tall = kWinogradKernel,
     .taller = &kWidenedWinogradKernel,
     .taller_rows = 48},
    row_dots,
    finish_exact};

template <class Format>
using ScaledDot =
    std::conditional_t<Format::kBits == 4, NibbleDot<Format>, WideningDot<Format::kLargestGroup>>;

template <class Format>
inline constexpr FloatProductKernels kFloatProduct{
    kFloatKernels<Format>,
    {dot_kernel<ScaledDot<Format>, float, 1>(),
     dot_kernel<ScaledDot<Format>, float, Format::kBits == 4 ? 5 : 4>()},
    finish_floats};

}  // namespace qkern::detail::inline QKERN_FLAGS::avx2

#undef QKERN_TARGET
