// TQ1_0: ternary weights, five to a byte.
#pragma once

#include "qkern/format/quantizers/few_levels.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

struct TQ1_0 {
  static constexpr int kGgufType = 34;
  static constexpr size_t kDepth = 256;
  static constexpr size_t kFileBytes = 54;
  using Codes = TernaryDigits;
  using Values = Offset<1>;
  using Scales = Half<52>;
  using Quantizer = FewLevels<3>;
};

}  // namespace qkern::detail::inline QKERN_FLAGS
