// The words in which a quantized format is described. A format is a struct with:
//
//   kGgufType            its number in GGUF files
//   kDepth, kFileBytes   the weights and bytes of a *block*, the unit in which a file stores it
//   Codes                where a block keeps each weight's *code*, an unsigned number (planes.hpp)
//   Values               the whole number that a code stands for
//   Scales               where it keeps a scale, and perhaps a minimum, for each *span* of weights
//   Quantizer            how from_f32 chooses all these (rounding.hpp, fitting.hpp)
//
// A weight is scale * value + minimum. Packing, the reference and every tier's tiles follow from
// it.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "qkern/base/layout.hpp"
#include "qkern/format/planes.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

/// Values: the code, less a constant.
template <int Amount>
struct Offset {
  static constexpr bool kIsTable = false;
  static constexpr int kOffset = Amount;
  static constexpr int of(int code) noexcept { return code - kOffset; }
};

/// Values: one of sixteen. Tiles look up value + kOffset, an unsigned byte.
template <int... kValues>
struct Table {
  static_assert(sizeof...(kValues) == 16);
  static constexpr bool kIsTable = true;
  static constexpr int kOffset = -std::min({kValues...});
  static constexpr uint8_t kBytes[16] = {(kValues + kOffset)...};
  static constexpr int of(int code) noexcept { return kBytes[code] - kOffset; }
};

enum class ScaleType { per_row, half, power_of_two };

/// Scales: an f16 a block, at byte `kAt`.
template <size_t kAt>
struct Half {
  static constexpr ScaleType kType = ScaleType::half;
  static constexpr size_t kScaleAt = kAt;
  static constexpr size_t kScaleBytes = 2;
  static constexpr size_t kSpan = kGroupDepth;
  static constexpr bool kHasMinimum = false;
  static constexpr bool kHasSubScales = false;
};

/// Scales: the same, and then an f16 minimum.
template <size_t kAt>
struct HalfWithMinimum : Half<kAt> {
  static constexpr size_t kMinimumAt = kAt + 2;
  static constexpr bool kHasMinimum = true;
};

/// Scales: a byte e, which stands for 2^(e - 128).
template <size_t kAt>
struct PowerOfTwo : Half<kAt> {
  static constexpr ScaleType kType = ScaleType::power_of_two;
  static constexpr size_t kScaleBytes = 1;
};

/// Scales: one f32 a row, which the output stage applies.
struct PerRow : Half<0> {
  static constexpr ScaleType kType = ScaleType::per_row;
  static constexpr size_t kScaleBytes = 0;
};

/// Scales: those of `Whole`, times a small number for each span. `Codes` has a sub-scale for each,
/// plus `Amount`, and then any sub-minima, which count downwards.
template <class Whole, size_t Span, class Codes, int Amount = 0>
struct SubScales : Whole {
  using SubCodes = Codes;
  static constexpr int kSubOffset = Amount;
  static constexpr size_t kSpan = Span;
  static constexpr bool kHasSubScales = true;
};

/// A format whose weights are codes.
template <class F>
concept Quantized = requires {
  typename F::Values;
};

template <class F>
concept RowScaled = Quantized<F> &&(F::Scales::kType == ScaleType::per_row);

template <Quantized F>
inline constexpr int kHighestCode = (1 << F::Codes::kBits) - 1;

template <Quantized F>
inline constexpr int kHighestValue = [] {
  int highest = 0;
  for (int code = 0; code <= kHighestCode<F>; ++code) {
    highest = std::max(highest, F::Values::of(code));
  }
  return highest;
}();

/// The least and the greatest product of a value and a sub-scale.
struct FoldedRange {
  int lowest = 0;
  int highest = 0;
};

template <Quantized F>
inline constexpr FoldedRange kFoldedRange = [] {
  using Scales = typename F::Scales;
  FoldedRange range;
  if constexpr (Scales::kHasSubScales) {
    for (const int sub_code : {0, (1 << Scales::SubCodes::kBits) - 1}) {
      for (int code = 0; code <= kHighestCode<F>; ++code) {
        const int product = F::Values::of(code) * (sub_code - Scales::kSubOffset);
        range = {std::min(range.lowest, product), std::max(range.highest, product)};
      }
    }
  }
  return range;
}();

/// A format with two spans to a group, whose values still fit a byte once the sub-scales are
/// *folded* into them. A group is then one whole-number product, and is scaled once.
template <class F>
concept Foldable = Quantized<F> &&(F::Scales::kSpan < kGroupDepth) &&
                   (kFoldedRange<F>.highest - kFoldedRange<F>.lowest <= UINT8_MAX);

/// Products use each scale times this, and divide it out of their sums. That keeps the two smallest
/// powers of two from being subnormal, which a CPU multiplies many times slower.
template <Quantized F>
inline constexpr float kScaleLift = F::Scales::kType == ScaleType::power_of_two ? 4 : 1;

/// The f32 that a PowerOfTwo stands for.
constexpr uint32_t power_of_two_bits(uint32_t exponent) noexcept {
  return exponent < 2 ? 0x00200000U << exponent : (exponent - 1) << 23;
}

/// One block with each number in a place of its own: the step between any two of its other forms.
template <Quantized F>
struct Block {
  using Scales = typename F::Scales;
  static constexpr size_t kSpans = F::kDepth / Scales::kSpan;

  uint8_t codes[F::kDepth];
  uint16_t scale_bits;
  uint16_t minimum_bits;
  int8_t sub_scales[kSpans];
  int8_t sub_minima[kSpans];

  [[nodiscard]] int value(size_t i) const noexcept { return F::Values::of(codes[i]); }

  [[nodiscard]] float scale(size_t span) const noexcept {
    if constexpr (Scales::kType == ScaleType::per_row) return 1;
    if constexpr (Scales::kType == ScaleType::power_of_two) {
      return float_from_bits(power_of_two_bits(scale_bits));
    }
    const float whole = half_to_float(scale_bits);
    return Scales::kHasSubScales ? whole * static_cast<float>(sub_scales[span]) : whole;
  }

  [[nodiscard]] float minimum(size_t span) const noexcept {
    const float whole = half_to_float(minimum_bits);
    return Scales::kHasSubScales ? -whole * static_cast<float>(sub_minima[span]) : whole;
  }
};

}  // namespace qkern::detail::inline QKERN_FLAGS
