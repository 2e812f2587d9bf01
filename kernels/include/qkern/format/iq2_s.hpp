// IQ2_S: 10 bits name eight magnitudes, and 8 their signs; a 4-bit sub-scale for each 16.
#pragma once

#include "qkern/format/grids/iq2_s.hpp"
#include "qkern/format/quantizers/nearest_entries.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

struct IQ2_S {
  static constexpr int kGgufType = 22;
  static constexpr size_t kDepth = 256;
  static constexpr size_t kFileBytes = 82;
  using Codes = Codebook<IQ2_S_Grid, Planes<Plane<2, 8, 1>, Plane<66, 2, 1>>,
                         Signs<SignKind::each, Plane<34, 8, 1>>>;
  using Values = ThreeMagnitudes;
  using Scales = OddSubScales<Half<0>, 16, Plane<74, 4, 1>, 8>;
  using Quantizer = NearestEntries;
};

}  // namespace qkern::detail::inline QKERN_FLAGS
