// Q3_K: 3 bits a weight, and a signed 6-bit sub-scale for each 16.
#pragma once

#include "qkern/format/quantizers/fitting.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

struct Q3_K {
  static constexpr int kGgufType = 11;
  static constexpr size_t kDepth = 256;
  static constexpr size_t kFileBytes = 110;
  using Codes = Planes<Plane<32, 2, 32>, Plane<0, 1, 32>>;
  using Values = Offset<4>;
  using Scales = SubScales<Half<108>, 16, Planes<Plane<96, 4, 8>, Plane<104, 2, 4>>, 32>;
  using Quantizer = LeastSquares;
};

}  // namespace qkern::detail::inline QKERN_FLAGS
