// Q2_0: 2 bits a weight, for -1, 0, 1 or 2.
#pragma once

#include "qkern/format/quantizers/few_levels.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

struct Q2_0 {
  static constexpr int kGgufType = 42;
  static constexpr size_t kDepth = 64;
  static constexpr size_t kFileBytes = 18;
  using Codes = Plane<2, 2, 1>;
  using Values = Offset<1>;
  using Scales = Half<0>;
  using Quantizer = FewLevels<4>;
};

}  // namespace qkern::detail::inline QKERN_FLAGS
