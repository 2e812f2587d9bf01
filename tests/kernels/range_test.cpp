// Products stay finite up to the bounds that docs/numerics.md states.
#include <cmath>
#include <limits>

#include "kernels/format_samples.hpp"

namespace qkern::test {
namespace {

double times_counted(Format format) {
  if (format == Format::mxfp4) return 4;
  return format == Format::nvfp4 || (format >= Format::iq1_s && format <= Format::iq3_xxs) ? 8 : 1;
}

TEST_P(Tier, ProductsDoNotOverflowWithinTheStatedBounds) {
  constexpr size_t kRows = 16, kCols = 256;
  constexpr float kMost = std::numeric_limits<float>::max();
  for (const Format format : all_formats) {
    // Equal weights have the largest codes, and with equal activations nothing cancels.
    for (const float w : {0x1p-6f, -0x1p-6f, 256.0f, -256.0f}) {
      const Weights weights =
          Weights::from_f32(format, std::vector(kRows * kCols, w), kRows, kCols);
      const double value = dequantized(weights)[0];
      const double counted =
          std::max(has_row_scales(format) ? 128.0 : 0, times_counted(format) * std::fabs(value));
      const auto a = static_cast<float>(0.99 * kMost / std::max(4096.0, kCols * counted));
      for (const Activations activations : all_activations) {
        for (const size_t m : {1u, 3u, 50u}) {
          const std::vector<float> out =
              multiply(weights, std::vector(m * kCols, a), m, {1, activations, isa()});
          ASSERT_NEAR(out.back() / (value * a * kCols), 1, 0.1)
              << format << " of " << w << ", activations " << static_cast<int>(activations)
              << ", m " << m;
        }
      }
    }
  }
}

}  // namespace
}  // namespace qkern::test
