// IQ4_XS: IQ4_NL's values, and a signed 6-bit sub-scale for each 32.
#pragma once

#include "qkern/format/iq4_nl.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

struct IQ4_XS {
  static constexpr int kGgufType = 23;
  static constexpr size_t kDepth = 256;
  static constexpr size_t kFileBytes = 136;
  using Codes = Plane<8, 4, 16>;
  using Values = IQ4_NL::Values;
  using Scales = SubScales<Half<0>, 32, Planes<Plane<4, 4, 1>, Plane<2, 2, 1>>, 32>;
  using Quantizer = LeastSquares;
};

}  // namespace qkern::detail::inline QKERN_FLAGS
