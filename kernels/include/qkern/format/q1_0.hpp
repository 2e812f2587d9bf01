// Q1_0: a sign for each weight.
#pragma once

#include "qkern/format/quantizers/few_levels.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

struct Q1_0 {
  static constexpr int kGgufType = 41;
  static constexpr size_t kDepth = 128;
  static constexpr size_t kFileBytes = 18;
  using Codes = Plane<2, 1, 1>;
  using Values = Offset<1, 1>;
  using Scales = Half<0>;
  using Quantizer = FewLevels<2>;
};

}  // namespace qkern::detail::inline QKERN_FLAGS
