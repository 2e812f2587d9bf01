// Q5_K: 5 bits a weight, and Q4_K's scales.
#pragma once

#include "qkern/format/q4_k.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

struct Q5_K {
  static constexpr int kGgufType = 13;
  static constexpr size_t kDepth = 256;
  static constexpr size_t kFileBytes = 176;
  using Codes = Planes<Plane<48, 4, 32>, Plane<16, 1, 32>>;
  using Values = Offset<0>;
  using Scales = Q4_K::Scales;
  using Quantizer = LeastSquares;
};

}  // namespace qkern::detail::inline QKERN_FLAGS
