// The words in which a quantized format is described. A format is a struct with:
//
//   kGgufType            its number in GGUF files
//   kDepth, kFileBytes   the weights and bytes of a *block*, the unit in which a file stores it
//   Codes                where a block keeps each weight's *code*, an unsigned number (planes.hpp),
//                        or what it keeps in their place (codebook.hpp, ternary.hpp)
//   Values               the whole number that a code stands for
//   Scales               where it keeps a scale, and perhaps a minimum, for each *span* of weights
//   Quantizer            how from_f32 chooses all these (quantizers/)
//
// A weight is scale * value + minimum. Packing, the reference and every tier's tiles follow from
// it.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <type_traits>

#include "qkern/base/layout.hpp"
#include "qkern/format/planes.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

/// Values: the code, doubled `Doublings` times, less a constant.
template <int Amount, int Doublings = 0>
struct Offset {
  static constexpr bool kIsTable = false;
  static constexpr int kOffset = Amount;
  static constexpr int kDoublings = Doublings;
  static constexpr int of(int code) noexcept { return (code << kDoublings) - kOffset; }
};

/// Values: one of sixteen. Tiles look up value + kOffset, an unsigned byte.
template <int... kValues>
struct Table {
  static_assert(sizeof...(kValues) == 16);
  static constexpr bool kIsTable = true;
  static constexpr int kOffset = -std::min({kValues...});
  static constexpr int kDoublings = 0;
  static constexpr uint8_t kBytes[16] = {(kValues + kOffset)...};
  static constexpr int of(int code) noexcept { return kBytes[code] - kOffset; }
};

enum class ScaleType { per_row, half, power_of_two, small_float };

/// Scales: an f16 a block, at byte `kAt`.
template <size_t kAt>
struct Half {
  static constexpr ScaleType kType = ScaleType::half;
  static constexpr size_t kScaleBytes = 2;
  static constexpr size_t kSpan = kGroupDepth;
  static constexpr bool kHasMinimum = false;
  static constexpr bool kHasSubScales = false;
  /// Products use each scale times this power of two, and divide it out of their sums.
  static constexpr float kLift = 1;

  static uint16_t read(const std::byte* block) noexcept {
    return read_unaligned<uint16_t>(block + kAt);
  }
  static void write(std::byte* block, uint16_t bits) noexcept {
    write_unaligned(block + kAt, bits);
  }
};

/// Scales: an f16 a block, cut into four `Nibbles`, the lowest first.
template <class Nibbles>
struct ScatteredHalf : Half<0> {
  static uint16_t read(const std::byte* block) noexcept {
    int bits = 0;
    for (size_t i = 0; i < 4; ++i) bits |= Nibbles::read(block, i) << 4 * i;
    return static_cast<uint16_t>(bits);
  }
  static void write(std::byte* block, uint16_t bits) noexcept {
    for (size_t i = 0; i < 4; ++i) Nibbles::write(block, i, bits >> 4 * i);
  }
};

/// Scales: an f16 a block, and then an f16 minimum.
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
  /// Keeps the two smallest from being subnormal, which a CPU multiplies many times slower.
  static constexpr float kLift = 4;

  static uint16_t read(const std::byte* block) noexcept {
    return std::to_integer<uint16_t>(block[kAt]);
  }
  static void write(std::byte* block, uint16_t bits) noexcept {
    block[kAt] = static_cast<std::byte>(bits);
  }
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

  static constexpr int sub_of(int code) noexcept { return code - kSubOffset; }
  static constexpr int code_of(int sub) noexcept { return sub + kSubOffset; }
};

/// Scales: those of `Whole` over `kDivisor`, times an odd number for each span, 2 * code + 1.
template <class Whole, size_t Span, class Codes, int kDivisor>
struct OddSubScales : SubScales<Whole, Span, Codes> {
  static constexpr float kLift = kDivisor;

  static constexpr int sub_of(int code) noexcept { return 2 * code + 1; }
  static constexpr int code_of(int sub) noexcept { return sub / 2; }
};

/// Scales: a byte for each 16 weights, from `kAt`, which stands for half an E4M3 float. As in ggml,
/// its sign is ignored and 0x7f is zero. A Block holds these bytes as its sub-scales.
template <size_t kAt>
struct SmallFloats : SubScales<Half<0>, 16, SignedBytes<kAt>, 128> {
  static constexpr ScaleType kType = ScaleType::small_float;
  static constexpr size_t kScaleBytes = 0;
  static constexpr float kLift = 2;
};

/// A format whose weights are codes.
template <class F>
concept Quantized = requires {
  typename F::Values;
};

template <class F>
concept RowScaled = Quantized<F> &&(F::Scales::kType == ScaleType::per_row);

/// A format whose blocks keep something else in place of each weight's code. Its Codes are also a
/// type that holds that, gives a weight's code by [], and can `read` and `write` a file's block.
template <class F>
concept Indirect = Quantized<F> && requires(const typename F::Codes& codes) {
  codes[0];
};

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
        const int product = F::Values::of(code) * Scales::sub_of(sub_code);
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

template <Quantized F>
inline constexpr float kScaleLift = F::Scales::kLift;

/// The f32 that a PowerOfTwo stands for.
constexpr uint32_t power_of_two_bits(uint32_t exponent) noexcept {
  return exponent < 2 ? 0x00200000U << exponent : (exponent - 1) << 23;
}

/// One block with each number in a place of its own: the step between any two of its other forms.
template <Quantized F>
struct Block {
  using Scales = typename F::Scales;
  static constexpr size_t kSpans = F::kDepth / Scales::kSpan;

  std::conditional_t<Indirect<F>, typename F::Codes, uint8_t[F::kDepth]> codes;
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
    if constexpr (Scales::kType == ScaleType::small_float) {
      const auto bits = static_cast<uint8_t>(sub_scales[span] & 0x7f);
      return bits == 0x7f ? 0 : e4m3_to_float(bits) / Scales::kLift;
    }
    const float whole = half_to_float(scale_bits) / Scales::kLift;
    return Scales::kHasSubScales ? whole * static_cast<float>(sub_scales[span]) : whole;
  }

  [[nodiscard]] float minimum(size_t span) const noexcept {
    const float whole = half_to_float(minimum_bits);
    return Scales::kHasSubScales ? -whole * static_cast<float>(sub_minima[span]) : whole;
  }

  [[nodiscard]] float weight(size_t i) const noexcept {
    const float scaled = scale(i / Scales::kSpan) * static_cast<float>(value(i));
    return Scales::kHasMinimum ? scaled + minimum(i / Scales::kSpan) : scaled;
  }
};

}  // namespace qkern::detail::inline QKERN_FLAGS
