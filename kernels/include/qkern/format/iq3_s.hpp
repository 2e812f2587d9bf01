// IQ3_S: 9 bits name four magnitudes, and 4 their signs; a 4-bit sub-scale for each 32.
#pragma once

#include "qkern/format/grids/iq3_s.hpp"
#include "qkern/format/quantizers/nearest_entries.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

struct IQ3_S {
  static constexpr int kGgufType = 21;
  static constexpr size_t kDepth = 256;
  static constexpr size_t kFileBytes = 110;
  using Codes = Codebook<IQ3_S_Grid, Planes<Plane<2, 8, 1>, Plane<66, 1, 1>>,
                         Signs<SignKind::each, Plane<74, 8, 1>>>;
  using Values = Mirrored<1, 3, 5, 7, 9, 11, 13, 15>;
  using Scales = OddSubScales<Half<0>, 32, Plane<106, 4, 1>, 1>;
  using Quantizer = NearestEntries;
};

}  // namespace qkern::detail::inline QKERN_FLAGS
