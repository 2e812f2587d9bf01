// IQ1_M: IQ1_S's grid, with a shift for each 8 weights and a sub-scale for each 16.
#pragma once

#include "qkern/format/grids/iq1_s.hpp"
#include "qkern/format/quantizers/nearest_entries.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

struct IQ1_M {
  static constexpr int kGgufType = 29;
  static constexpr size_t kDepth = 256;
  static constexpr size_t kFileBytes = 56;
  using Codes = Codebook<IQ1_S_Grid, Planes<Plane<0, 8, 1>, Fields<32, 0, 3, 4>>,
                         Signs<SignKind::shared, Fields<32, 3, 1, 4>>>;
  using Values = ShiftedTernary;
  using Scales = OddSubScales<ScatteredHalf<Fields<49, 4, 4, 16>>, 16, Fields<48, 0, 3, 16, 4>, 8>;
  using Quantizer = NearestEntries;
};

}  // namespace qkern::detail::inline QKERN_FLAGS
