#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

namespace qkern::bench {

/// The value a `fraction` of the way through `values`, interpolated linearly. Needs one at least.
inline double quantile(std::vector<double> values, double fraction) {
  std::ranges::sort(values);
  const double position = fraction * static_cast<double>(values.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  const std::size_t above = std::min(below + 1, values.size() - 1);
  return std::lerp(values[below], values[above], position - static_cast<double>(below));
}

}  // namespace qkern::bench
