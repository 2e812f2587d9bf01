// The float formats. In a panel, the 16 rows' weights for one k lie side by side.
#pragma once

#include "qkern/base/layout.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

struct Float32 {
  static constexpr int kGgufType = 0;
  using Bits = uint32_t;
  /// The bits that are all set in an infinity or a NaN.
  static constexpr Bits kNotFinite = kInfinityBits;
  static constexpr float kLimit = float_from_bits(kInfinityBits);

  static float to_float(Bits bits) noexcept { return float_from_bits(bits); }
  static Bits from_float(float value) noexcept { return __builtin_bit_cast(Bits, value); }
};

struct Float16 {
  static constexpr int kGgufType = 1;
  using Bits = uint16_t;
  static constexpr Bits kNotFinite = kHalfInfinityBits;
  static constexpr float kLimit = kHalfLimit;

  static float to_float(Bits bits) noexcept { return half_to_float(bits); }
  static Bits from_float(float value) noexcept { return float_to_half(value); }
};

struct BFloat16 {
  static constexpr int kGgufType = 30;
  using Bits = uint16_t;
  static constexpr Bits kNotFinite = kInfinityBits >> 16;
  static constexpr float kLimit = 0x1.ffp127F;

  static float to_float(Bits bits) noexcept { return float_from_bits(uint32_t{bits} << 16); }

  /// To nearest even.
  static Bits from_float(float value) noexcept {
    const auto bits = __builtin_bit_cast(uint32_t, value);
    return static_cast<Bits>((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
  }
};

/// A byte: a sign, four bits of exponent and three of fraction. It has no infinity.
struct F8_E4M3 {
  static constexpr int kGgufType = 43;
  using Bits = uint8_t;
  static constexpr Bits kNotFinite = 0x7f;
  static constexpr float kLimit = kE4m3Limit;

  static float to_float(Bits bits) noexcept { return e4m3_to_float(bits); }
  static Bits from_float(float value) noexcept { return float_to_e4m3(value); }
};

template <class F>
concept Float = requires {
  typename F::Bits;
};

/// The bytes of a panel for one k.
template <Float F>
inline constexpr size_t kFloatLineBytes = kPanelRows * sizeof(typename F::Bits);

/// A row's weight for k = 0.
template <Float F>
std::byte* first_float(const Panels& panels, size_t row) noexcept {
  return panels.block(row, 0) + row % kPanelRows * sizeof(typename F::Bits);
}

}  // namespace qkern::detail::inline QKERN_FLAGS
