// Two roundings that MinGW's C library gets wrong in the last bit.
#pragma once

#include <cstdint>

#include "qkern/base/config.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

#if defined(__MINGW32__)

template <class Real>
Real round_half_away(Real value) noexcept {
  const double whole = __builtin_trunc(value);
  return static_cast<Real>(
      __builtin_fabs(value - whole) >= 0.5 ? whole + __builtin_copysign(1.0, value) : whole);
}

/// The product is exact as a double. An inexact sum is made odd, so that it is never taken for a
/// tie.
inline float fused_multiply_add(float a, float b, float c) noexcept {
  const double product = double{a} * b;
  const double sum = product + c;
  const double added = sum - product;
  const double lost = (product - (sum - added)) + (c - added);
  auto bits = __builtin_bit_cast(std::int64_t, sum);
  if ((lost > 0 || lost < 0) && bits % 2 == 0) bits += (lost > 0) == (sum > 0) ? 1 : -1;
  return static_cast<float>(__builtin_bit_cast(double, bits));
}

#else

inline float round_half_away(float value) noexcept {
  return __builtin_roundf(value);
}

inline double round_half_away(double value) noexcept {
  return __builtin_round(value);
}

inline float fused_multiply_add(float a, float b, float c) noexcept {
  return __builtin_fmaf(a, b, c);
}

#endif

}  // namespace qkern::detail::inline QKERN_FLAGS
