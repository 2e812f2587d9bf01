// The problem behind the versus/int8/xnnpack_qs8 rows. It is no weight format: the weights, `a` and
// `out` all hold int8 values, so that the lane pays for no conversion.
#pragma once

#include <cmath>
#include <cstddef>

namespace qkern::bench::versus {

inline constexpr const char* kQs8Problem = "qs8";

/// Spreads five standard deviations of a dot product of uniform int8 values over the int8 range.
inline float qs8_output_scale(std::size_t k) {
  constexpr float kInt8Variance = 256.0F * 256.0F / 12;
  return 5 * kInt8Variance * std::sqrt(static_cast<float>(k)) / 127;
}

}  // namespace qkern::bench::versus
