// IQ3_XXS: 8 bits name four magnitudes, and 7 eight signs; a 4-bit sub-scale for each 32.
#pragma once

#include "qkern/format/grids/iq3_xxs.hpp"
#include "qkern/format/quantizers/nearest_entries.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

struct IQ3_XXS {
  static constexpr int kGgufType = 18;
  static constexpr size_t kDepth = 256;
  static constexpr size_t kFileBytes = 98;
  using Codes =
      Codebook<IQ3_XXS_Grid, Plane<2, 8, 1>, Signs<SignKind::even, Fields<66, 0, 7, 32, 4>>>;
  using Values = Mirrored<4, 12, 20, 28, 36, 44, 52, 62>;
  using Scales = OddSubScales<Half<0>, 32, Fields<69, 4, 4, 32>, 4>;
  using Quantizer = NearestEntries;
};

}  // namespace qkern::detail::inline QKERN_FLAGS
