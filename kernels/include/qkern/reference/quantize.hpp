// The plain loops that define quantization.
#pragma once

#include <algorithm>

#include "qkern/base/kernel.hpp"
#include "qkern/format/quantizers/rounding.hpp"
#include "qkern/format/row_int4.hpp"

namespace qkern::detail::inline QKERN_FLAGS::reference {

inline constexpr float kInt4Limit = 7;
inline constexpr float kInt8Limit = 127;

inline int8_t quantize_value(float value, float inverse_scale) noexcept {
  return static_cast<int8_t>(round_half_away(settled(value * inverse_scale)));
}

inline float dequantize_value(int8_t value, float scale) noexcept {
  return clamp_to_finite(static_cast<float>(value) * scale);
}

inline float largest_magnitude(const float* values, size_t count) noexcept {
  uint32_t largest = 0;
  for (size_t i = 0; i < count; ++i) largest = std::max(largest, magnitude_bits(values[i]));
  return float_from_bits(largest);
}

inline void to_int8(const float* values, size_t count, float inverse_scale, int8_t* out) noexcept {
  for (size_t i = 0; i < count; ++i) out[i] = quantize_value(values[i], inverse_scale);
}

inline void to_nibbles(const float* values, size_t count, float inverse_scale,
                       uint8_t* out) noexcept {
  for (size_t i = 0; i < count; i += 2) {
    out[i / 2] = RowInt4::join(quantize_value(values[i], inverse_scale),
                               i + 1 < count ? quantize_value(values[i + 1], inverse_scale) : 0);
  }
}

inline void from_nibbles(const uint8_t* packed, size_t count, float scale, float* out) noexcept {
  for (size_t i = 0; i < count; ++i) {
    const uint8_t pair = packed[i / 2];
    out[i] =
        dequantize_value(i % 2 == 0 ? RowInt4::first_of(pair) : RowInt4::second_of(pair), scale);
  }
}

/// The scale of a group of activations. It is NaN if one of them is not finite.
inline Scale activation_scale(float largest) noexcept {
  if (!is_finite(largest)) return {float_from_bits(kNanBits), 0};
  return symmetric_scale(largest, kInt8Limit);
}

inline QuantizedGroup to_group(const float* values, size_t count, Scale scale) noexcept {
  QuantizedGroup group{.values = {}, .scale = scale.scale};
  if (is_finite(scale.scale)) to_int8(values, count, scale.inverse, group.values);
  return group;
}

inline void to_groups(const float* values, size_t count, QuantizedGroup* out) noexcept {
  for (size_t first = 0; first < count; first += kGroupDepth) {
    const size_t depth = std::min(kGroupDepth, count - first);
    *out++ =
        to_group(values + first, depth, activation_scale(largest_magnitude(values + first, depth)));
  }
}

/// Activations::int8_row: every group has the scale of the whole row.
inline void to_groups_of_one_scale(const float* values, size_t count,
                                   QuantizedGroup* out) noexcept {
  const Scale scale = activation_scale(largest_magnitude(values, count));
  for (size_t first = 0; first < count; first += kGroupDepth) {
    *out++ = to_group(values + first, std::min(kGroupDepth, count - first), scale);
  }
}

inline constexpr QuantizeKernels kQuantize{largest_magnitude, to_int8, to_groups};
inline constexpr NibbleKernels kNibbles{to_nibbles, from_nibbles};

}  // namespace qkern::detail::inline QKERN_FLAGS::reference
