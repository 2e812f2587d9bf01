// Q8_0: 8 bits a weight and a scale.
#pragma once

#include "qkern/format/quantizers/rounding.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

struct Q8_0 {
  static constexpr int kGgufType = 8;
  static constexpr size_t kDepth = 32;
  static constexpr size_t kFileBytes = 34;
  using Codes = SignedBytes<2>;
  using Values = Offset<128>;
  using Scales = Half<0>;
  using Quantizer = LargestToHighest;
};

}  // namespace qkern::detail::inline QKERN_FLAGS
