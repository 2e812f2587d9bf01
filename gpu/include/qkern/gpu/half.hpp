#pragma once

#include <cstdint>

#include <qkern/base/scalar.hpp>

namespace qkern::gpu {

// An IEEE 754 binary16 value, laid out as HIP's and CUDA's __half.
struct Half {
  std::uint16_t bits;
};

// To nearest, ties to even.
Half to_half(float value);

inline float to_float(Half value) {
  namespace cpu = qkern::detail;
  if (cpu::is_finite_half(value.bits)) return cpu::half_to_float(value.bits);
  return cpu::float_from_bits((value.bits & 0x8000U) << 16 | cpu::kInfinityBits |
                              (value.bits & 0x3ffU) << 13);
}

}  // namespace qkern::gpu
