// Weights in registers. The device reads the CPU's panels as they are, and decodes them by the
// format's description, so no format is named here.
//
// A Slice<F, kRows> is kDepth weights of kRows neighbouring rows.
#pragma once

#include <type_traits>

#include "kernels/group_codes.hpp"

namespace qkern::gpu::kernels {

// As the CPU's e4m3_to_float.
__device__ __forceinline__ float e4m3_to_float(std::uint8_t bits) {
  return half_to_float(static_cast<std::uint16_t>((bits & 0x80) << 8 | (bits & 0x7f) << 7)) * 256;
}

template <class F, unsigned kRows>
class Slice {
  using Packed = cpu::PackedBlock<F>;
  using Scales = typename F::Scales;
  using Values = typename F::Values;
  using ScaleBits = std::conditional_t<Scales::kScaleBytes == 1, std::uint8_t, std::uint16_t>;

 public:
  static constexpr unsigned kDepth = kGroupDepth;
  static constexpr unsigned kSpan = Scales::kSpan;
  static constexpr unsigned kSpans = kDepth / kSpan;
  static constexpr bool kHasMinimum = Scales::kHasMinimum;
  // With int8 activations: how many weights make one whole-number product, as in the CPU's
  // reference.
  static constexpr unsigned kTerm = cpu::Foldable<F> ? kDepth : kSpan;
  static constexpr unsigned kTerms = kDepth / kTerm;

  // Outside the matrix the weights are some finite numbers.
  __device__ __forceinline__ Slice(const cpu::Panels& panels, std::size_t row, std::size_t col) {
    if (row >= panels.rows || col >= panels.cols) return;
    const std::byte* block =
        panels.data + row / kPanelRows * panels.stride + col / F::kDepth * Packed::kBytes;
    const std::size_t group = col % F::kDepth / kDepth;
    codes_.load(block, group, row);
    if constexpr (Scales::kScaleBytes != 0) scale_.load(block, row);
    if constexpr (kHasMinimum) minimum_.load(block + Packed::kMinimaAt, row);
    if constexpr (kHasMinimum && Scales::kHasSubScales) {
#pragma unroll
      for (unsigned i = 0; i < kSpans; ++i) {
        sub_minima_[i].load(block + Packed::sub_minima_at(group * kSpans + i), row);
      }
    }
  }

  // 16 whole numbers of a term, as signed bytes.
  __device__ __forceinline__ Chunk values(unsigned row, unsigned half) const {
    Chunk chunk;
#pragma unroll
    for (unsigned i = 0; i < 4; ++i) {
      const std::uint32_t quad = codes_.codes(row, 4 * half + i);
      if constexpr (cpu::Foldable<F>) {
        chunk[i] = folded(quad, codes_.sub_scale(row, half));
      } else {
        chunk[i] = values_of(quad);
      }
    }
    return chunk;
  }

  // What they are multiplied by.
  __device__ __forceinline__ float term_scale(unsigned row, unsigned term) const {
    return cpu::Foldable<F> ? -half_to_float(scale_[row]) : scale(row, term);
  }

  __device__ __forceinline__ float minimum(unsigned row, unsigned span) const {
    const int sub = sub_minima_[span][row];
    const int steps = Packed::kSubsShareAByte ? sub >> 4 & 15 : sub;
    return half_to_float(minimum_[row]) * static_cast<float>(Scales::kHasSubScales ? -steps : 1);
  }

  // The weights of the slice's `quad`, before their span's scale and minimum.
  __device__ __forceinline__ Float4 unscaled(unsigned row, unsigned quad) const {
    const std::uint32_t bytes = values_of(codes_.codes(row, quad));
    Float4 values;
#pragma unroll
    for (unsigned i = 0; i < 4; ++i) values[i] = signed_byte_to_float(bytes, i);
    return values;
  }

  // Times kScaleLift, and without any scale of the row.
  __device__ __forceinline__ float scale(unsigned row, unsigned span) const {
    if constexpr (cpu::RowScaled<F>) {
      return 1;
    } else if constexpr (Scales::kType == cpu::ScaleType::power_of_two) {
      static_assert(cpu::kScaleLift<F> == 4);
      return __uint_as_float((scale_[row] + 1U) << 23);
    } else if constexpr (Scales::kType == cpu::ScaleType::small_float) {
      const auto bits = static_cast<std::uint8_t>(codes_.sub_scale(row, span) & 0x7f);
      return bits == 0x7f ? 0 : e4m3_to_float(bits);
    } else if constexpr (Scales::kHasSubScales) {
      return half_to_float(scale_[row]) * static_cast<float>(codes_.sub_scale(row, span));
    } else {
      return half_to_float(scale_[row]);
    }
  }

 private:
  // Minus the values times `sub`, since Q3_K's reach 128 but not -128. By way of that plus 128:
  // each result fits its byte, so what is carried between bytes on the way cancels.
  __device__ __forceinline__ static std::uint32_t folded(std::uint32_t codes, int sub) {
    const std::uint32_t values = codes - Values::kOffset * kEachByte;
    return (128 * kEachByte - values * static_cast<std::uint32_t>(sub)) ^ 128 * kEachByte;
  }

  __device__ __forceinline__ static std::uint32_t values_of(std::uint32_t codes) {
    if constexpr (Values::kIsTable) {
      const std::uint32_t within = codes & 7 * kEachByte;
      const std::uint32_t upper = (codes >> 3 & kEachByte) * 0xff;
      return (select_bytes(kTable<0>, kTable<4>, within) & ~upper) |
             (select_bytes(kTable<8>, kTable<12>, within) & upper);
    } else {
      // By way of value + 128, which borrows from no other byte.
      return ((codes << Values::kDoublings) + (128 - Values::kOffset) * kEachByte) ^
             128 * kEachByte;
    }
  }

  template <int kFirst>
  static constexpr std::uint32_t kTable = [] {
    std::uint32_t word = 0;
    for (int i = 3; i >= 0; --i)
      word = word << 8 | static_cast<std::uint8_t>(Values::of(kFirst + i));
    return word;
  }();

  GroupCodes<F, kRows> codes_;
  ForRows<ScaleBits, kRows> scale_;
  ForRows<std::uint16_t, kRows> minimum_;
  ForRows<std::int8_t, kRows> sub_minima_[kSpans];
};

template <cpu::Float F, unsigned kRows>
class Slice<F, kRows> {
  using Bits = typename F::Bits;

 public:
  static constexpr unsigned kDepth = kGroupDepth / 2;
  static constexpr unsigned kSpan = kDepth;
  static constexpr unsigned kSpans = 1;
  static constexpr bool kHasMinimum = false;

  __device__ __forceinline__ Slice(const cpu::Panels& panels, std::size_t row, std::size_t col) {
    constexpr std::size_t kLineBytes = cpu::kFloatLineBytes<F>;
    if (row >= panels.rows || col >= panels.cols) return;
    const std::byte* first = panels.data + row / kPanelRows * panels.stride + col * kLineBytes;
#pragma unroll
    for (unsigned i = 0; i < kDepth; ++i) lines_[i].load(first + i * kLineBytes, row);
  }

  __device__ __forceinline__ static float scale(unsigned /*row*/, unsigned /*span*/) {
    return 1;
  }

  __device__ __forceinline__ Float4 unscaled(unsigned row, unsigned quad) const {
    Float4 weights;
#pragma unroll
    for (unsigned i = 0; i < 4; ++i) weights[i] = to_float(lines_[4 * quad + i][row]);
    return weights;
  }

 private:
  // A float format is E4M3, f16, or else the top bits of an f32.
  __device__ __forceinline__ static float to_float(Bits bits) {
    if constexpr (sizeof(Bits) == 1) {
      return e4m3_to_float(bits);
    } else if constexpr (F::kNotFinite == cpu::kHalfInfinityBits) {
      return half_to_float(bits);
    } else {
      return __uint_as_float(std::uint32_t{bits} << (32 - 8 * sizeof(Bits)));
    }
  }

  ForRows<Bits, kRows> lines_[kDepth];
};

}  // namespace qkern::gpu::kernels
