// Q5_0: 5 bits a weight and a signed scale.
#pragma once

#include "qkern/format/quantizers/rounding.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

struct Q5_0 {
  static constexpr int kGgufType = 6;
  static constexpr size_t kDepth = 32;
  static constexpr size_t kFileBytes = 22;
  using Codes = Planes<Plane<6, 4, 16>, Plane<2, 1, 1>>;
  using Values = Offset<16>;
  using Scales = Half<0>;
  using Quantizer = ExtremeToLowest;
};

}  // namespace qkern::detail::inline QKERN_FLAGS
