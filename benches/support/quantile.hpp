#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>
#include <vector>

namespace qkern::bench {

/// The value a `fraction` of the way through `values`, interpolated linearly. Needs one at least.
inline double quantile(std::vector<double> values, double fraction) {
  std::ranges::sort(values);
  const double position = fraction * static_cast<double>(values.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  const std::size_t above = std::min(below + 1, values.size() - 1);
  const double share = position - static_cast<double>(below);
  if (share == 0) return values[below];
  // std::lerp would turn an infinite neighbour into NaN.
  if (std::isinf(values[above])) return values[above];
  return std::lerp(values[below], values[above], share);
}

inline double median(std::vector<double> values) {
  return quantile(std::move(values), 0.5);
}

}  // namespace qkern::bench
