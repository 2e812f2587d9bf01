// Q5_1: 5 bits a weight, a scale and a minimum.
#pragma once

#include "qkern/format/quantizers/rounding.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

struct Q5_1 {
  static constexpr int kGgufType = 7;
  static constexpr size_t kDepth = 32;
  static constexpr size_t kFileBytes = 24;
  using Codes = Planes<Plane<8, 4, 16>, Plane<4, 1, 1>>;
  using Values = Offset<0>;
  using Scales = HalfWithMinimum<0>;
  using Quantizer = LeastToGreatest;
};

}  // namespace qkern::detail::inline QKERN_FLAGS
