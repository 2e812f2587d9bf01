// Scalar arithmetic that gives the same bits under any compiler flags.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>

#include "qkern/base/config.hpp"
#include "qkern/base/system/math.hpp"

// Hides a value from the optimiser, so that the operation that made it is rounded on its own:
// neither fused with the next nor reordered.
#if defined(QKERN_X86_64)
#define QKERN_SETTLE(value) asm("" : "+v"(value))
#elif defined(QKERN_AARCH64)
#define QKERN_SETTLE(value) asm("" : "+w"(value))
#else
#define QKERN_SETTLE(value) asm("" : "+m"(value))
#endif

namespace qkern::detail::inline QKERN_FLAGS {

using std::int16_t;
using std::int32_t;
using std::int64_t;
using std::int8_t;
using std::size_t;
using std::uint16_t;
using std::uint32_t;
using std::uint8_t;

inline constexpr float kLargestFloat = std::numeric_limits<float>::max();
inline constexpr uint32_t kInfinityBits = 0x7f800000;
inline constexpr uint32_t kNanBits = 0x7fc00000;

constexpr size_t divide_up(size_t value, size_t divisor) noexcept {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

constexpr size_t round_up(size_t value, size_t multiple) noexcept {
  return divide_up(value, multiple) * multiple;
}

template <class T>
T read_unaligned(const void* from) noexcept {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void write_unaligned(void* to, T value) noexcept {
  std::memcpy(to, &value, sizeof value);
}

template <class T>
T settled(T value) noexcept {
  QKERN_SETTLE(value);
  return value;
}

constexpr float float_from_bits(uint32_t bits) noexcept {
  return __builtin_bit_cast(float, bits);
}

/// The bits of |value|. They order as magnitudes do, with infinity and then NaN on top.
inline uint32_t magnitude_bits(float value) noexcept {
  auto bits = __builtin_bit_cast(uint32_t, value);
  asm("" : "+r"(bits));  // -ffast-math would otherwise assume that they are finite
  return bits & 0x7fffffff;
}

inline bool is_finite(float value) noexcept {
  return magnitude_bits(value) < kInfinityBits;
}

inline float clamp_to_finite(float value) noexcept {
  if (magnitude_bits(value) != kInfinityBits) return value;
  return __builtin_copysignf(kLargestFloat, value);
}

inline constexpr uint16_t kHalfInfinityBits = 0x7c00;
/// The least magnitude that rounds to an infinite f16.
inline constexpr float kHalfLimit = 65520;

constexpr bool is_finite_half(uint16_t half) noexcept {
  return (half & kHalfInfinityBits) != kHalfInfinityBits;
}

/// Zero counts.
constexpr bool is_subnormal_half(uint16_t half) noexcept {
  return (half & kHalfInfinityBits) == 0;
}

/// A finite f16 as f32.
inline float half_to_float(uint16_t half) noexcept {
  const uint32_t magnitude = half & 0x7fffU;
  const float value = magnitude < 0x400 ? static_cast<float>(magnitude) * 0x1p-24F
                                        : float_from_bits((magnitude << 13) + (112U << 23));
  return float_from_bits(__builtin_bit_cast(uint32_t, value) | (half & 0x8000U) << 16);
}

/// A finite f32 as f16, rounded to nearest even; infinity if it is too large.
inline uint16_t float_to_half(float value) noexcept {
  const uint32_t sign = __builtin_bit_cast(uint32_t, value) >> 16 & 0x8000;
  const uint32_t magnitude = magnitude_bits(value);
  uint32_t half = kHalfInfinityBits;
  if (magnitude < magnitude_bits(0x1p-14F)) {
    // The last place of 0.5 is an f16 subnormal's, so the addition does the rounding.
    half = magnitude_bits(float_from_bits(magnitude) + 0.5F) - magnitude_bits(0.5F);
  } else if (magnitude < magnitude_bits(kHalfLimit)) {
    half = (magnitude - (112U << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
  }
  return static_cast<uint16_t>(sign | half);
}

/// The least magnitude that is past E4M3's largest number, 448, once rounded.
inline constexpr float kE4m3Limit = 0x1.d00002p8F;

/// A finite E4M3 as f32. Its bits, moved into an f16's places, make a 256th of it.
inline float e4m3_to_float(uint8_t bits) noexcept {
  return half_to_float(static_cast<uint16_t>((bits & 0x80) << 8 | (bits & 0x7f) << 7)) * 256;
}

/// An f32 below kE4m3Limit as E4M3, rounded to nearest even.
inline uint8_t float_to_e4m3(float value) noexcept {
  const uint32_t sign = __builtin_bit_cast(uint32_t, value) >> 24 & 0x80;
  const uint32_t magnitude = magnitude_bits(value);
  // The last place of 2^14 is an E4M3 subnormal's.
  const uint32_t bits =
      magnitude < magnitude_bits(0x1p-6F)
          ? magnitude_bits(float_from_bits(magnitude) + 0x1p14F) - magnitude_bits(0x1p14F)
          : (magnitude - (120U << 23) + 0x7ffff + (magnitude >> 20 & 1)) >> 20;
  return static_cast<uint8_t>(sign | bits);
}

/// std::fill's symbol would name no flags.
inline void fill_with_zeros(float* values, size_t count) noexcept {
  for (size_t i = 0; i < count; ++i) values[i] = 0;
}

}  // namespace qkern::detail::inline QKERN_FLAGS
