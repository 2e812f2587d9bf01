#pragma once

#include <bit>
#include <cstdint>

namespace qkern::gpu {

// An IEEE 754 binary16 value, laid out as HIP's and CUDA's __half.
struct Half {
  std::uint16_t bits;
};

// To nearest, ties to even.
Half to_half(float value);

inline float to_float(Half value) {
  const std::uint32_t magnitude = value.bits & 0x7fffU;
  float result = static_cast<float>(magnitude) * 0x1p-24F;  // right for subnormals
  if (magnitude >= 0x0400) {
    const std::uint32_t exponent_shift = magnitude >= 0x7c00 ? 255 - 31 : 127 - 15;
    result = std::bit_cast<float>((magnitude << 13) + (exponent_shift << 23));
  }
  return (value.bits & 0x8000U) != 0 ? -result : result;
}

}  // namespace qkern::gpu
