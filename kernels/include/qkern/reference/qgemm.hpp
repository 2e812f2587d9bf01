// The plain loops that define the exact int8 product.
#pragma once

#include <algorithm>
#include <cmath>

#include "qkern/base/scalar.hpp"

namespace qkern::detail::inline QKERN_FLAGS::reference {

inline constexpr double kLowestInt32 = -2147483648.0;
inline constexpr double kHighestInt32 = 2147483647.0;

inline int64_t dot(const int8_t* a, const int8_t* b, size_t k) noexcept {
  int64_t sum = 0;
  for (size_t i = 0; i < k; ++i) sum += a[i] * b[i];
  return sum;
}

inline int32_t requantize(int64_t dot, float a_scale, float b_scale, int32_t bias) noexcept {
  const double scale = settled(a_scale * b_scale);
  const double value = round_half_away(settled(static_cast<double>(dot) * scale)) + bias;
  if (value < kLowestInt32) return INT32_MIN;
  return value > kHighestInt32 ? INT32_MAX : static_cast<int32_t>(value);
}

}  // namespace qkern::detail::inline QKERN_FLAGS::reference
