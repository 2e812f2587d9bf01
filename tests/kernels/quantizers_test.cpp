// What from_f32 loses, at any size and offset of the weights.
#include <cmath>
#include <map>

#include "kernels/format_samples.hpp"
#include "support/weight_sweep.hpp"

namespace qkern::test {
namespace {

double loss_of(Format format, const std::vector<float>& w) {
  return relative_l2_error(dequantized(Weights::from_f32(format, w, 1, w.size())),
                           std::vector<double>(w.begin(), w.end()));
}

// Each limit is a few percent above what the quantizer reaches.
TEST(Quantizers, LoseNoMoreThanTheyShould) {
  const std::map<Format, double> limits{
      {Format::f32, 0},         {Format::f16, 0.000214},     {Format::bf16, 0.0017},
      {Format::q8_0, 0.00546},  {Format::q4_0, 0.0878},      {Format::q4_1, 0.0801},
      {Format::q5_0, 0.0436},   {Format::q5_1, 0.0385},      {Format::q2_k, 0.27},
      {Format::q3_k, 0.147},    {Format::q4_k, 0.0716},      {Format::q5_k, 0.0352},
      {Format::q6_k, 0.0176},   {Format::iq4_nl, 0.075},     {Format::iq4_xs, 0.0758},
      {Format::mxfp4, 0.12},    {Format::row_int8, 0.00831}, {Format::row_int4, 0.152},
      {Format::iq2_xxs, 0.335}, {Format::iq2_xs, 0.29},      {Format::iq3_xxs, 0.181},
      {Format::iq1_s, 0.45},    {Format::iq3_s, 0.132},      {Format::iq2_s, 0.243},
      {Format::iq1_m, 0.419},   {Format::tq1_0, 0.44},       {Format::tq2_0, 0.44},
      {Format::nvfp4, 0.0848},  {Format::q1_0, 0.611},       {Format::q2_0, 0.385},
      {Format::f8_e4m3, 0.0277}};
  const std::vector<float> w = Random(4).gaussians(16 * 1024, 0.05f);
  for (const Format format : all_formats) {
    ASSERT_TRUE(limits.contains(format)) << format;
    EXPECT_LE(relative_l2_error(dequantized(Weights::from_f32(format, w, 16, 1024)),
                                std::vector<double>(w.begin(), w.end())),
              limits.at(format))
        << format;
  }
}

// Whatever from_f32 accepts must be valid bytes that mean about the same.
TEST(Quantizers, CopeWithAnyMagnitude) {
  Random random(5);
  for (const Format format : all_formats) {
    for (const float size : {0.0f, 1e-44f, 1e-30f, 1e-7f, 0.3f, 3e4f, 4e5f, 1e7f, 1e20f, 3e38f}) {
      for (const std::vector<float>& w :
           {random.uniforms(256, -size / 2, size / 2), random.uniforms(256, size / 2, size),
            std::vector(256, size), std::vector(256, -size)}) {
        SCOPED_TRACE(testing::Message() << format << " at " << size << ", from " << w[0]);
        const auto quantize = [&] { return Weights::from_f32(format, w, 1, 256); };
        const bool is_tiny_float = format == Format::nvfp4 || format == Format::f8_e4m3;
        if (size > (is_tiny_float ? 448 : 3e4f) &&
            is_refused([&] { quantize(); }, {"expected a magnitude below"})) {
          continue;
        }
        const std::vector<float> values =
            dequantized(Weights::from_bytes(format, bytes_of(quantize()), 1, 256));
        const std::vector<double> exact(w.begin(), w.end());
        // A codebook may lack an entry that is near in every weight.
        if (format >= Format::iq1_s && format <= Format::iq3_s) {
          ASSERT_LE(relative_l2_error(values, exact), size < 0.1f ? 1 : 0.45);
        } else {
          ASSERT_TRUE(
              within(values, exact, std::vector(256, size * 0.5 + (size < 0.1f ? 1e-5 : 0))));
        }
      }
    }
  }
}

TEST(Quantizers, AreNeverWorseThanZeros) {
  Random random(6);
  for (const Format format : all_formats) {
    for (const Bell& bell : weight_sweep(2.7f)) {
      ASSERT_LE(loss_of(format, bell.draw(256, random)), 1)
          << format << ", mean " << bell.mean << ", deviation " << bell.deviation;
    }
  }
}

// What ggml 1.0 lost of the same weights. .ci/llama sweeps many more against ggml itself.
TEST(Quantizers, LoseAtMostATenthMoreThanGgmls) {
  constexpr Bell kBells[] = {{0, 5e-6f},  {0, 1e-5f}, {0, 2e-5f},     {0, 0.02f},
                             {-1, 0.01f}, {1, 0.1f},  {-1e-4f, 1e-5f}};
  const std::map<Format, std::vector<double>> theirs{
      {Format::q2_k, {0.313, 0.297, 0.291, 0.295, 0.00797, 0.0898, 0.0303}},
      {Format::q3_k, {0.156, 0.161, 0.151, 0.152, 0.0108, 0.0801, 0.0709}},
      {Format::q4_k, {1.84, 0.0872, 0.0925, 0.0705, 0.00137, 0.0208, 0.00943}},
      {Format::q5_k, {2.18, 2.25, 0.0439, 0.0354, 0.0012, 0.0104, 0.217}},
      {Format::q6_k, {1, 1, 1, 0.0176, 0.00769, 0.00912, 0.0193}},
      {Format::iq2_xxs, {0.474, 0.338, 0.349, 0.336, 0.331, 0.319, 0.324}},
      {Format::iq2_xs, {0.423, 0.312, 0.299, 0.291, 0.0801, 0.122, 0.112}},
      {Format::iq3_xxs, {0.635, 0.254, 0.226, 0.221, 0.167, 0.136, 0.137}},
      {Format::iq1_s, {0.489, 0.465, 0.48, 0.485, 0.277, 0.484, 0.286}},
      {Format::iq4_nl, {0.2, 0.122, 0.0901, 0.0774, 0.00992, 0.0538, 0.0567}},
      {Format::iq3_s, {0.607, 0.217, 0.176, 0.165, 0.16, 0.145, 0.16}},
      {Format::iq2_s, {0.344, 0.286, 0.256, 0.259, 0.0669, 0.119, 0.112}},
      {Format::iq4_xs, {1, 1, 1, 0.0782, 0.015, 0.0544, 0.886}},
      {Format::iq1_m, {0.567, 0.565, 0.563, 0.588, 0.204, 0.248, 0.251}},
      {Format::tq1_0, {0.873, 0.805, 0.781, 0.774, 0.0315, 0.301, 0.284}},
      {Format::tq2_0, {0.873, 0.805, 0.781, 0.774, 0.0315, 0.301, 0.284}},
      {Format::mxfp4, {0.118, 0.112, 0.111, 0.117, 0.0101, 0.0829, 0.115}},
      {Format::nvfp4, {1, 1, 1, 0.101, 0.0327, 0.123, 1}},
      {Format::q1_0, {0.604, 0.598, 0.59, 0.598, 0.01, 0.0959, 0.0984}},
      {Format::q2_0, {0.756, 0.708, 0.703, 0.704, 0.0268, 0.25, 0.245}}};
  for (const auto& [format, losses] : theirs) {
    Random random(7);
    for (size_t i = 0; i < std::size(kBells); ++i) {
      EXPECT_LE(loss_of(format, kBells[i].draw(1024, random)), 1.1 * losses[i])
          << format << ", case " << i;
    }
  }
}

// Their sub-scales can make up for an f16 scale that is as small as it gets.
TEST(Quantizers, KeepTinyWeights) {
  Random random(8);
  for (const Format format : {Format::q4_k, Format::q5_k, Format::q6_k, Format::iq4_xs}) {
    for (const float deviation : {5e-6f, 1e-5f, 2e-5f}) {
      EXPECT_LE(loss_of(format, random.gaussians(1024, deviation)), 0.11) << format << deviation;
    }
  }
}

TEST(Quantizers, KeepTernaryAndBinaryWeightsExactly) {
  Random random(9);
  for (const Format format : {Format::tq1_0, Format::tq2_0, Format::q2_0, Format::q1_0}) {
    std::vector<float> w(1024);
    for (float& value : w) {
      value = 0.375f * static_cast<float>(format == Format::q1_0 ? 2 * random.integer(0, 1) - 1
                                                                 : random.integer(-1, 1));
    }
    EXPECT_EQ(loss_of(format, w), 0) << format;
  }
}

}  // namespace
}  // namespace qkern::test
