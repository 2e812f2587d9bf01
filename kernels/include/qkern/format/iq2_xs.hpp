// IQ2_XS: 9 bits name eight magnitudes, and 7 their signs; a 4-bit sub-scale for each 16.
#pragma once

#include "qkern/format/grids/iq2_xs.hpp"
#include "qkern/format/quantizers/nearest_entries.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

struct IQ2_XS {
  static constexpr int kGgufType = 17;
  static constexpr size_t kDepth = 256;
  static constexpr size_t kFileBytes = 74;
  using Codes =
      Codebook<IQ2_XS_Grid, Fields<2, 0, 9, 16>, Signs<SignKind::even, Fields<3, 1, 7, 16>>>;
  using Values = ThreeMagnitudes;
  using Scales = OddSubScales<Half<0>, 16, Plane<66, 4, 1>, 8>;
  using Quantizer = NearestEntries;
};

}  // namespace qkern::detail::inline QKERN_FLAGS
