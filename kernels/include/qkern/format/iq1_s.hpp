// IQ1_S: 11 bits name eight ternary weights; a shift and a 3-bit sub-scale for each 32.
#pragma once

#include "qkern/format/grids/iq1_s.hpp"
#include "qkern/format/quantizers/nearest_entries.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

struct IQ1_S {
  static constexpr int kGgufType = 19;
  static constexpr size_t kDepth = 256;
  static constexpr size_t kFileBytes = 50;
  using Codes = Codebook<IQ1_S_Grid, Planes<Plane<2, 8, 1>, Fields<34, 0, 3, 16, 4>>,
                         Signs<SignKind::shared, Fields<35, 7, 1, 16>, 32>>;
  using Values = ShiftedTernary;
  using Scales = OddSubScales<Half<0>, 32, Fields<35, 4, 3, 16>, 8>;
  using Quantizer = NearestEntries;
};

}  // namespace qkern::detail::inline QKERN_FLAGS
