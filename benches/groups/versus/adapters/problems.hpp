// The problems of the lanes that multiply no weight format, by the names in their `format`.
#pragma once

#include <qkern/plugin.h>

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace qkern::bench::versus {

/// The weights and `a` hold int8 values, and `out` integers, so that no lane pays for a conversion.
inline constexpr char kInt8Problem[] = "qs8";
/// A layer norm of m rows of n values. The weights are gamma and then beta.
inline constexpr char kNormProblem[] = "layer_norm";

/// A base for a kernel that takes every problem of one name.
template <const char* kName>
struct Takes {
  static bool accepts(const qkern_problem& problem) {
    return problem.format == std::string_view(kName);
  }
};

/// The finite f16 number that a block starts with.
inline float half_at(const std::uint8_t* block) {
  const unsigned half = block[0] | unsigned{block[1]} << 8;
  return std::bit_cast<float>((half & 0x8000) << 16 | (half & 0x7FFF) << 13) * 0x1p112F;
}

/// Spreads five standard deviations of a dot product of uniform int8 values over the int8 range.
inline float qs8_output_scale(std::size_t k) {
  constexpr float kInt8Variance = 256.0F * 256.0F / 12;
  return 5 * kInt8Variance * std::sqrt(static_cast<float>(k)) / 127;
}

}  // namespace qkern::bench::versus
