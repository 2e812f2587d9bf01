// TQ2_0: ternary weights, two bits each.
#pragma once

#include "qkern/format/quantizers/few_levels.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

struct TQ2_0 {
  static constexpr int kGgufType = 35;
  static constexpr size_t kDepth = 256;
  static constexpr size_t kFileBytes = 66;
  using Codes = Plane<0, 2, 32>;
  using Values = Offset<1>;
  using Scales = Half<64>;
  using Quantizer = FewLevels<3>;
};

}  // namespace qkern::detail::inline QKERN_FLAGS
