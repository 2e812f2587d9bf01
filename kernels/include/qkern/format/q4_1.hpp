// Q4_1: 4 bits a weight, a scale and a minimum.
#pragma once

#include "qkern/format/quantizers/rounding.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

struct Q4_1 {
  static constexpr int kGgufType = 3;
  static constexpr size_t kDepth = 32;
  static constexpr size_t kFileBytes = 20;
  using Codes = Plane<4, 4, 16>;
  using Values = Offset<0>;
  using Scales = HalfWithMinimum<0>;
  using Quantizer = LeastToGreatest;
};

}  // namespace qkern::detail::inline QKERN_FLAGS
