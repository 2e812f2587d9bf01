// The plain loops that define quantization.
#pragma once

#include <algorithm>
#include <cmath>

#include "qkern/detail/kernel.hpp"

namespace qkern::detail::inline QKERN_FLAGS::reference {

inline constexpr float kInt4Limit = 7;
inline constexpr float kInt8Limit = 127;

struct Scale {
  float scale;
  float inverse;
};

/// The scale that maps the finite magnitude `largest` to `limit`.
inline Scale symmetric_scale(float largest, float limit) noexcept {
  const float scale = settled(largest / settled(limit));
  const float inverse = settled(1 / scale);
  return is_finite(inverse) ? Scale{scale, inverse} : Scale{1, 0};
}

inline int8_t quantize_value(float value, float inverse_scale) noexcept {
  return static_cast<int8_t>(__builtin_roundf(settled(value * inverse_scale)));
}

inline float dequantize_value(int8_t value, float scale) noexcept {
  return clamp_to_finite(static_cast<float>(value) * scale);
}

/// Two values in -8..7 as one byte, the first in the high nibble.
constexpr uint8_t join_nibbles(int first, int second) noexcept {
  return static_cast<uint8_t>((first & 15) << 4 | (second & 15));
}

constexpr int8_t first_nibble(uint8_t packed) noexcept {
  return static_cast<int8_t>(static_cast<int8_t>(packed) >> 4);
}

constexpr int8_t second_nibble(uint8_t packed) noexcept {
  return first_nibble(static_cast<uint8_t>(packed << 4));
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
    out[i / 2] = join_nibbles(quantize_value(values[i], inverse_scale),
                              i + 1 < count ? quantize_value(values[i + 1], inverse_scale) : 0);
  }
}

inline void from_nibbles(const uint8_t* packed, size_t count, float scale, float* out) noexcept {
  for (size_t i = 0; i < count; ++i) {
    const uint8_t pair = packed[i / 2];
    out[i] = dequantize_value(i % 2 == 0 ? first_nibble(pair) : second_nibble(pair), scale);
  }
}

/// Quantizes 32 finite values as Q4_0 does, to -8..7, and returns their f16 scale.
inline uint16_t to_q4_0_block(const float* values, int8_t* out) noexcept {
  const uint32_t largest = magnitude_bits(largest_magnitude(values, kBlockDepth));
  const float* extreme = values;
  while (magnitude_bits(*extreme) != largest) ++extreme;
  const float scale = settled((largest != 0 ? *extreme : settled(0.0F)) / -8);
  const float inverse = settled(1 / scale);
  const float factor = is_finite(inverse) ? inverse : 0;
  for (size_t i = 0; i < kBlockDepth; ++i) {
    const auto nibble = static_cast<int>(settled(values[i] * factor) + 8.5F);
    out[i] = static_cast<int8_t>(std::min(nibble, 15) - 8);
  }
  return float_to_half(scale);
}

inline constexpr QuantizeKernels kQuantize{largest_magnitude, to_int8, to_nibbles, from_nibbles};

}  // namespace qkern::detail::inline QKERN_FLAGS::reference
