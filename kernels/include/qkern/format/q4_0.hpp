// Q4_0: 4 bits a weight and a signed scale.
#pragma once

#include "qkern/format/quantizers/rounding.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

struct Q4_0 {
  static constexpr int kGgufType = 2;
  static constexpr size_t kDepth = 32;
  static constexpr size_t kFileBytes = 18;
  using Codes = Plane<2, 4, 16>;
  using Values = Offset<8>;
  using Scales = Half<0>;
  using Quantizer = ExtremeToLowest;
};

}  // namespace qkern::detail::inline QKERN_FLAGS
