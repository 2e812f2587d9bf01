// Q2_K: 2 bits a weight, and a 4-bit sub-scale and sub-minimum for each 16.
#pragma once

#include "qkern/format/quantizers/fitting.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

struct Q2_K {
  static constexpr int kGgufType = 10;
  static constexpr size_t kDepth = 256;
  static constexpr size_t kFileBytes = 84;
  using Codes = Plane<16, 2, 32>;
  using Values = Offset<0>;
  using Scales = SubScales<HalfWithMinimum<80>, 16, Plane<0, 4, 16>>;
  using Quantizer = LeastSquares;
};

}  // namespace qkern::detail::inline QKERN_FLAGS
