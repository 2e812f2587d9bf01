// Activations that serve several matrices give the bits that each would get alone.
#include "kernels/documented_paths.hpp"

namespace qkern::test {
namespace {

TEST_P(Tier, SeveralMatricesGetTheBitsOfEachAlone) {
  Random random(1);
  std::vector<Weights> matrices;
  size_t width = 0;
  for (const Format format : all_formats) {
    matrices.push_back(random_weights(format, matrices.size() * 7 % 40, 256, random));
    width += matrices.back().rows();
  }
  for (const Activations activations : kBothActivations) {
    for (const size_t m : {1u, 15u}) {
      const Options chosen{3, activations, isa()};
      const std::vector<float> a = random_matrix(m, 256, random);
      // The outputs interleave, as the parts of one wide row.
      std::vector<float> together(m * width, kNan), alone = together;
      std::vector<Projection> projections;
      for (size_t column = 0; const Weights& weights : matrices) {
        projections.push_back({weights, span(together).subspan(column), {.stride = width}});
        matmul(weights, a, m, span(alone).subspan(column), {.stride = width}, chosen);
        column += weights.rows();
      }
      matmul(projections, a, m, chosen);
      ASSERT_TRUE(same_bits(together, alone)) << "m " << m;
      if (activations == Activations::f32) continue;

      QuantizedActivations quantized;
      quantized.assign(a, m, 256, options());
      std::fill(together.begin(), together.end(), kNan);
      matmul(projections, quantized, options(2));
      EXPECT_TRUE(ran_on(isa(), all_formats.back(), Activations::int8));
      ASSERT_TRUE(same_bits(together, alone)) << "m " << m;
    }
  }
}

TEST_P(Tier, MatricesWithTilesOfOtherHeightsShareManyRows) {
  Random random(2);
  constexpr size_t kM = 530;
  const Weights narrow = random_weights(Format::q4_0, 3, 32, random),
                wide = random_weights(Format::q8_0, 3, 32, random);
  const std::vector<float> a = random_matrix(kM, 32, random);
  std::vector<float> first(kM * 3), second(kM * 3);
  const Projection both[] = {{narrow, first}, {wide, second}};
  for (const int threads : {1, 5}) {
    const Options chosen{threads, Activations::int8, isa()};
    matmul(both, a, kM, chosen);
    EXPECT_TRUE(same_bits(first, multiply(narrow, a, kM, chosen)));
    EXPECT_TRUE(same_bits(second, multiply(wide, a, kM, chosen)));
  }
}

TEST_P(Tier, NormsGoStraightIntoQuantizedActivations) {
  constexpr size_t kM = 5, kK = 77;
  Random random(3);
  const Weights weights = random_weights(Format::row_int4, 9, kK, random);
  const std::vector<float> x = random_matrix(kM, kK, random), gamma = random.gaussians(kK),
                           beta = random.gaussians(kK);
  std::vector<float> normed(x.size()), out(kM * 9);
  QuantizedActivations quantized;
  const auto expect_the_same = [&] {
    EXPECT_TRUE(same_bits({quantized.values().begin(), quantized.values().end()}, normed));
    matmul(weights, quantized, out, {}, options());
    EXPECT_TRUE(same_bits(out, multiply(weights, normed, kM, {1, Activations::int8, isa()})));
  };
  rms_norm_rows(x, gamma, 1e-5f, normed, options());
  quantized.assign_rms_norm(x, gamma, 1e-5f, options());
  expect_the_same();
  const float* const memory = quantized.values().data();
  layer_norm_rows(x, gamma, beta, 1e-5f, normed, options(2));
  quantized.assign_layer_norm(x, gamma, beta, 1e-5f, options(2));
  expect_the_same();
  EXPECT_EQ(quantized.values().data(), memory);

  EXPECT_TRUE(is_refused([&] { quantized.assign_rms_norm(x, gamma, -1); }, {"eps"}));
  EXPECT_TRUE(
      is_refused([&] { quantized.assign_rms_norm(x, span(gamma).first(76), 0); }, {"multiple"}));
  EXPECT_TRUE(is_refused([&] { quantized.assign(x, kM + 1, kK); }, {"a holds"}));
  const span<const float> own = quantized.values().subspan(kK, kK);
  EXPECT_TRUE(is_refused([&] { quantized.assign(own, 1, kK); }, {"overlaps a"}));
  EXPECT_TRUE(is_refused([&] { quantized.assign_rms_norm(own, gamma, 0); }, {"overlaps x"}));
  expect_the_same();
}

}  // namespace
}  // namespace qkern::test
