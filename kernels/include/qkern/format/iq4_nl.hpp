// IQ4_NL: 4 bits a weight, for values that lie closer together near zero, and a signed scale.
#pragma once

#include "qkern/format/quantizers/fitting.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

struct IQ4_NL {
  static constexpr int kGgufType = 20;
  static constexpr size_t kDepth = 32;
  static constexpr size_t kFileBytes = 18;
  using Codes = Plane<2, 4, 16>;
  using Values = Table<-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113>;
  using Scales = Half<0>;
  using Quantizer = LeastSquares;
};

}  // namespace qkern::detail::inline QKERN_FLAGS
