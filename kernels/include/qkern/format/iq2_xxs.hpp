// IQ2_XXS: 8 bits name eight magnitudes, and 7 their signs; a 4-bit sub-scale for each 32.
#pragma once

#include "qkern/format/grids/iq2_xxs.hpp"
#include "qkern/format/quantizers/nearest_entries.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

struct IQ2_XXS {
  static constexpr int kGgufType = 16;
  static constexpr size_t kDepth = 256;
  static constexpr size_t kFileBytes = 66;
  using Codes =
      Codebook<IQ2_XXS_Grid, Fields<2, 0, 8, 64, 4>, Signs<SignKind::even, Fields<6, 0, 7, 64, 4>>>;
  using Values = ThreeMagnitudes;
  using Scales = OddSubScales<Half<0>, 32, Fields<9, 4, 4, 64>, 8>;
  using Quantizer = NearestEntries;
};

}  // namespace qkern::detail::inline QKERN_FLAGS
