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

// A single row reads this many panels at once: Zen 3 draws a third more from memory than with one.
inline constexpr size_t kOneRowPanels = 4;

inline constexpr ExactProductKernels kExactProduct{
    {.one_row = dot_kernel<WideningDot<1024>, int8_t, 1, kOneRowPanels>(),
     .tall = kWinogradKernel<WinogradDot<1024>>,
     .taller = &kWinogradKernel<WidenedWinogradDot<512>>,
     .taller_rows = 32},
    row_dots,
    finish_exact};

template <class Format>
inline constexpr Kernel<float> kUnpackedNibbleKernel =
    dot_kernel<UnpackedNibbleDot<Format>, float, Format::kBlockScales ? 6 : 5>();

template <class Format>
inline constexpr KernelSet<float> kScaledDotKernels{
    .one_row = dot_kernel<NibbleDot<Format>, float, 1, kOneRowPanels>(),
    .tall = dot_kernel<NibbleDot<Format>, float, 5>(),
    .taller = &kUnpackedNibbleKernel<Format>,
    .taller_rows = Format::kBlockScales ? 16 : 32};

template <>
inline constexpr KernelSet<float> kScaledDotKernels<RowInt8>{
    .one_row = dot_kernel<WideningDot<RowInt8::kLargestGroup>, float, 1, kOneRowPanels>(),
    .tall = dot_kernel<WideningDot<RowInt8::kLargestGroup>, float, 4>()};

template <class Format>
inline constexpr FloatProductKernels kFloatProduct{kFloatKernels<Format>, kScaledDotKernels<Format>,
                                                   finish_floats};

}  // namespace qkern::detail::inline QKERN_FLAGS::avx2

#undef QKERN_TARGET
