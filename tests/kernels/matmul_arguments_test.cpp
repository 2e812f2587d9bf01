// What matmul refuses, each before it writes anything.
#include "kernels/format_samples.hpp"

namespace qkern::test {
namespace {

class MatmulArguments : public testing::Test {
 protected:
  void TearDown() override { EXPECT_EQ(out_, std::vector(out_.size(), 7.0f)); }

  const Weights weights_ = Weights::from_f32(Format::q8_0, std::vector(5 * 32, 1.0f), 5, 32);
  const std::vector<float> a_ = std::vector(3 * 40, 1.0f);
  std::vector<float> out_ = std::vector(40, 7.0f);
};

TEST_F(MatmulArguments, ShortSpansAreRefused) {
  EXPECT_TRUE(is_refused([&] { matmul(weights_, a_, 4, out_); }, {"matmul", "a holds 120", "128"}));
  EXPECT_TRUE(
      is_refused([&] { matmul(weights_, Strided(a_, 45), 3, out_); }, {"a holds 120", "122"}));
  EXPECT_TRUE(
      is_refused([&] { matmul(weights_, a_, 3, out_, {.stride = 18}); }, {"out holds 40", "41"}));
  EXPECT_TRUE(is_refused([&] { matmul(weights_, a_, 3, out_, {.bias = span(a_).first(4)}); },
                         {"bias holds 4", "5"}));
}

TEST_F(MatmulArguments, BadStridesAndScalesAreRefused) {
  EXPECT_TRUE(
      is_refused([&] { matmul(weights_, Strided(a_, 31), 3, out_); }, {"stride of a is 31", "32"}));
  EXPECT_TRUE(is_refused([&] { matmul(weights_, a_, 3, out_, {.stride = 4}); },
                         {"stride of out is 4", "5"}));
  EXPECT_TRUE(
      is_refused([&] { matmul(weights_, a_, 3, out_, {.stride = SIZE_MAX / 2}); }, {"overflows"}));
  EXPECT_TRUE(
      is_refused([&] { matmul(weights_, a_, 3, out_, {.scale = kNan}); }, {"output.scale"}));
}

TEST_F(MatmulArguments, OverlapsAreRefused) {
  EXPECT_TRUE(
      is_refused([&] { matmul(weights_, out_, 1, span(out_).subspan(31)); }, {"overlaps a"}));
  EXPECT_TRUE(is_refused([&] { matmul(weights_, a_, 1, out_, {.bias = span(out_).subspan(4)}); },
                         {"overlaps output.bias"}));
  const Projection crossing[] = {{weights_, out_, {.stride = 10}},
                                 {weights_, span(out_).subspan(5), {.stride = 12}}};
  EXPECT_TRUE(is_refused([&] { matmul(crossing, a_, 3); }, {"outputs 0 and 1 overlap"}));
}

TEST_F(MatmulArguments, InputAndOutputMayInterleave) {
  std::vector<float> rows(2 * 37, 1.0f);
  matmul(weights_, Strided(rows, 37), 2, span(rows).subspan(32), {.stride = 37});
  EXPECT_NEAR(rows.back(), 32, 0.01);
}

TEST_F(MatmulArguments, OneBadMatrixStopsThemAll) {
  const Weights wider = Weights::from_f32(Format::f16, std::vector(33, 1.0f), 1, 33);
  const Projection mixed[] = {{weights_, out_}, {wider, span(out_).subspan(20)}};
  EXPECT_TRUE(is_refused([&] { matmul(mixed, a_, 1); }, {"weights 1 have 33", "32"}));
  QuantizedActivations quantized;
  quantized.assign(a_, 1, 40);
  EXPECT_TRUE(is_refused([&] { matmul(weights_, quantized, out_); }, {"40 columns", "32"}));
}

}  // namespace
}  // namespace qkern::test
