// Q6_K: 6 bits a weight, and a signed 8-bit sub-scale for each 16.
#pragma once

#include "qkern/format/quantizers/fitting.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

struct Q6_K {
  static constexpr int kGgufType = 14;
  static constexpr size_t kDepth = 256;
  static constexpr size_t kFileBytes = 210;
  using Codes = Planes<Plane<0, 4, 64>, Plane<128, 2, 32>>;
  using Values = Offset<32>;
  using Scales = SubScales<Half<208>, 16, SignedBytes<192>, 128>;
  using Quantizer = LeastSquares;
};

}  // namespace qkern::detail::inline QKERN_FLAGS
