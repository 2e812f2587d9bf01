// matmul in every format: its values, its bits, and the path that it takes.
#include <cmath>
#include <set>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include "kernels/documented_paths.hpp"

namespace qkern::test {
namespace {

Options with(Activations activations, Isa isa, int threads = 1) {
  return {threads, activations, isa};
}

// Every height of every tile, panels that are partly and wholly missing, and several strips.
std::vector<Shape> tile_shapes() {
  std::vector<Shape> shapes{{1, 150, 1300}, {3, 33, 1300}, {17, 19, 1300}, {1, 1, 1}, {37, 70, 45}};
  for (size_t m = 1; m <= 18; ++m) shapes.push_back({m, 5 * m % 64 + 3, 77});
  return shapes;
}

// The oracle rounds the activations itself, so a product that skipped that is far outside 1e-5.
TEST_P(Tier, MatmulMatchesDoublePrecisionOnItsOwnTier) {
  Random random(1);
  for (const Format format : all_formats) {
    std::set<Tiles> seen;
    for (Shape shape : tile_shapes()) {
      shape.k = cols_for(format, shape.k);
      const Weights weights = random_weights(format, shape.n, shape.k, random);
      const std::vector<float> w = dequantized(weights),
                               a = random_matrix(shape.m, shape.k, random);
      const GuardedBuffer in(a, Placement::before_guard);
      for (const Activations activations : all_activations) {
        if (documented_activations(isa(), format, activations) != activations) continue;
        SCOPED_TRACE(testing::Message() << format << ' ' << shape << ", activations "
                                        << static_cast<int>(activations));
        const GuardedBuffer out(std::vector(shape.m * shape.n, kNan), Placement::before_guard);
        matmul(weights, in.span(), shape.m, out.span(), {}, with(activations, isa()));
        ASSERT_TRUE(ran_on(isa(), format, activations));
        seen.insert(last_product_path().tiles);
        ASSERT_LE(
            relative_l2_error(
                out.span(), oracle::product(shape, as_activations(activations, a, shape.k), 1, w)),
            1e-5);
        ASSERT_TRUE(out.margins_intact());
      }
    }
    if (isa() != Isa::reference) {
      EXPECT_TRUE(seen.contains(Tiles::many_rows) && seen.size() > 1) << format;
    }
  }
}

TEST_P(Tier, MatmulWithInt8GivesTheSameBitsForAnyRowsThreadsAndTier) {
  constexpr size_t kRows = 19;
  Random random(2);
  for (const Format format : all_formats) {
    if (is_float(format)) continue;
    const size_t n = 37, k = cols_for(format, 1100);
    const Weights weights = random_weights(format, n, k, random);
    const std::vector<float> a = random_matrix(kRows, k, random);
    const Isa standard = library::fuses_multiply_add(isa()) ? Isa::reference : isa();
    const std::vector<float> expected =
        multiply(weights, a, kRows, with(Activations::int8, standard));
    for (const size_t m : {1u, 2u, 4u, 7u, 14u, 18u}) {
      const size_t first = random.integer<size_t>(0, kRows - m);
      const span<const float> part = span(expected).subspan(first * n, m * n);
      const Options chosen = with(Activations::int8, isa(), static_cast<int>(m % 3 + 1));
      ASSERT_TRUE(same_bits(multiply(weights, span(a).subspan(first * k), m, chosen),
                            {part.begin(), part.end()}))
          << format << ", m " << m;
    }
  }
}

// Rows that are nearly all the lowest or the highest code, where int16 sums come closest to
// wrapping.
TEST_P(Tier, MatmulSurvivesExtremeWeightsAgainstFullScaleActivations) {
  for (const Format format : all_formats) {
    if (is_float(format)) continue;
    std::vector<float> w;
    for (const float most : {-1.0f, 1.0f}) {
      for (const float first : {-1.0f, -0.9f, 0.0f, 0.9f, 1.0f}) {
        for (size_t i = 0; i < 256; ++i) w.push_back(i % 16 == 0 ? first : most);
      }
    }
    const Weights weights = Weights::from_f32(format, w, 10, 256);
    for (const size_t m : {1u, 3u, 17u}) {
      for (const float sign : {1.0f, -1.0f}) {
        const std::vector<float> a(m * 256, 127 * sign);
        EXPECT_LE(relative_l2_error(multiply(weights, a, m, with(Activations::int8, isa())),
                                    oracle::product({m, 10, 256}, a, 1, dequantized(weights))),
                  1e-5)
            << format << ", m " << m;
      }
    }
  }
}

// Samples of whole blocks would leave most of a grid out.
TEST_P(Tier, MatmulLooksUpEveryEntryOfAGrid) {
  constexpr Shape kShape{2, 48, 4096};
  Random random(9);
  for (const Format format : all_formats) {
    if (format < Format::iq1_s || format > Format::tq1_0) continue;
    std::vector<std::byte> bytes;
    while (bytes.size() < file_bytes(format, kShape.n, kShape.k)) {
      const std::vector<std::byte> block = moderate_block(format, random);
      bytes.insert(bytes.end(), block.begin(), block.end());
    }
    const Weights weights = Weights::from_bytes(format, bytes, kShape.n, kShape.k);
    const std::vector<float> a =
        as_activations(Activations::int8, random.gaussians(kShape.m * kShape.k), kShape.k);
    EXPECT_LE(relative_l2_error(multiply(weights, a, kShape.m, with(Activations::int8, isa())),
                                oracle::product(kShape, a, 1, dequantized(weights))),
              1e-5)
        << format;
    EXPECT_TRUE(ran_on(isa(), format, Activations::int8));
  }
}

TEST_P(Tier, MatmulDecodesSubnormalScales) {
  for (const Format format : {Format::f16, Format::q8_0, Format::q4_k, Format::mxfp4}) {
    Random random(3);
    const bool is_f32_subnormal = format == Format::mxfp4;
    const Weights weights = Weights::from_f32(
        format, random.gaussians(4 * 256, is_f32_subnormal ? 2e-38f : 4e-5f), 4, 256);
    const std::vector<float> a =
        as_activations(Activations::int8, random.gaussians(9 * 256, 1e6f), 256);
    for (const Activations activations : kBothActivations) {
      for (const size_t m : {1u, 9u}) {
        EXPECT_LE(relative_l2_error(multiply(weights, a, m, with(activations, isa())),
                                    oracle::product({m, 4, 256}, span(a).first(m * 256), 1,
                                                    dequantized(weights))),
                  1e-5)
            << format << ", m " << m;
      }
    }
  }
}

// The first group's product underflows to -0. The second's is 0 times a negative scale, which is
// -0 by a multiplication and +0 by a biased multiply-add.
TEST_P(Tier, MatmulGivesOneZeroAfterAnUnderflow) {
  std::vector<std::byte> blocks(2 * 34);
  blocks[0] = blocks[34] = blocks[2] = std::byte{1};
  blocks[1] = blocks[35] = std::byte{0x80};  // scales of -2^-24
  const Weights weights = Weights::from_bytes(Format::q8_0, blocks, 1, 64);
  std::vector<float> a(64);
  a[0] = 0x1p-127f, a[1] = 127 * 0x1p-127f;
  EXPECT_TRUE(same_bits(multiply(weights, a, 1, with(Activations::int8, isa())), {0.0f}));
}

#if defined(__x86_64__)
// The CPU notes each subnormal operand, and takes up to a hundred times as long over it.
TEST_P(Tier, TheSmallestPowersOfTwoAreNoSubnormalOperands) {
  if (isa() == Isa::reference) return;  // it is not meant to be fast
  constexpr unsigned kMetSubnormal = 2;
  Random random(9);
  std::vector<std::byte> blocks = random_bytes(Format::mxfp4, 16, 256, random);
  for (size_t block = 0; block < 16 * 8; block += 7) {
    std::fill_n(&blocks[17 * block], 17, std::byte{0});
    blocks[17 * block] = static_cast<std::byte>(block % 2);
  }
  const Weights weights = Weights::from_bytes(Format::mxfp4, blocks, 16, 256);
  const std::vector<float> a = random.gaussians(17 * 256);
  for (const Activations activations : kBothActivations) {
    for (const size_t m : {1u, 3u, 17u}) {
      _mm_setcsr(_mm_getcsr() & ~kMetSubnormal);
      multiply(weights, a, m, with(activations, isa()));
      EXPECT_EQ(_mm_getcsr() & kMetSubnormal, 0u) << "m " << m;
    }
  }
}
#endif

TEST_P(Tier, MatmulScalesAddsAndKeepsToItsStrides) {
  constexpr size_t kN = 141, kK = 256, kInStride = 259, kOutStride = 150;
  Random random(4);
  for (const Format format : {Format::bf16, Format::q4_k, Format::row_int4}) {
    const Weights weights = random_weights(format, kN, kK, random);
    const std::vector<float> bias = random.gaussians(kN, 100);
    for (const Activations activations : all_activations) {
      for (const size_t m : {1u, 17u}) {
        std::vector<float> a = random.gaussians(m * kK), spaced((m - 1) * kInStride + kK, kNan);
        for (size_t i = 0; i < a.size(); ++i) spaced[i / kK * kInStride + i % kK] = a[i];
        const Options chosen = with(activations, isa(), 2);
        const std::vector<float> plain = multiply(weights, a, m, chosen);
        for (const bool accumulate : {false, true}) {
          std::vector<float> out = random.gaussians((m - 1) * kOutStride + kN, 100), expected = out;
          for (size_t i = 0; i < plain.size(); ++i) {
            float& value = expected[i / kN * kOutStride + i % kN];
            value = (plain[i] * -0.25f + bias[i % kN]) + (accumulate ? value : 0);
          }
          matmul(weights, Strided(spaced, kInStride), m, out,
                 {bias, -0.25f, accumulate, kOutStride}, chosen);
          ASSERT_TRUE(same_bits(out, expected))
              << format << ", m " << m << ", accumulate " << accumulate;
        }
      }
    }
  }
}

// 4 MiB of prepared activations make a pass, so these rows take two or more in any form.
TEST_P(Tier, MatmulFindsEachPassItsOwnRows) {
  constexpr Shape kShape{40, 2, 100'000};
  Random random(5);
  std::vector<float> a(kShape.m * kShape.k, 0.0f), w(kShape.n * kShape.k, 0.0f);
  std::vector<int8_t> a8(a.size(), 0), b(w.size(), 0);
  std::vector<float> expected;
  w[kShape.k - 1] = w[kShape.k] = 127;
  b[kShape.k - 1] = b[kShape.k] = 1;
  for (size_t i = 0; i < kShape.m; ++i) {
    a8[i * kShape.k] = a8[(i + 1) * kShape.k - 1] = static_cast<int8_t>(i + 1);
    a[i * kShape.k] = a[(i + 1) * kShape.k - 1] = static_cast<float>(127 * (i + 1));
    expected.insert(expected.end(), kShape.n, static_cast<float>(127 * 127 * (i + 1)));
  }
  const Weights weights = Weights::from_f32(Format::row_int8, w, kShape.n, kShape.k);
  for (const Activations activations : all_activations) {
    EXPECT_EQ(multiply(weights, a, kShape.m, with(activations, isa())), expected);
  }
  QuantizedActivations quantized;
  quantized.assign(a, kShape.m, kShape.k, options());
  std::vector<float> out(expected.size());
  matmul(weights, quantized, out, {}, options());
  EXPECT_EQ(out, expected);

  std::vector<int32_t> exact(expected.size());
  const std::vector<float> scales(kShape.n, 127.0f * 127);
  qgemm_i8_simd(Int8Weights::from_i8(b, scales, kShape.n, kShape.k), a8, 1, kShape.m, {}, exact,
                options());
  EXPECT_EQ(std::vector<float>(exact.begin(), exact.end()), expected);
}

// Four channels of 30 deviations: with 256 activations to a scale the error is over 2%.
TEST_P(Tier, MatmulKeepsOutliersToTheirOwn32) {
  constexpr Shape kShape{8, 64, 576};
  Random random(6);
  std::vector<float> a = random.gaussians(kShape.m * kShape.k);
  for (size_t i = 7; i < a.size(); i += 144) a[i] = 30;
  const auto weights =
      Int8Weights::from_f32(random.gaussians(kShape.n * kShape.k), kShape.n, kShape.k);
  std::vector<float> out(kShape.m * kShape.n);
  int8_gemm(weights, a, 1, kShape.m, out, with(Activations::int8, isa()));
  EXPECT_TRUE(ran_on(isa(), Format::row_int8, Activations::int8));
  EXPECT_LT(relative_l2_error(out, oracle::product(kShape, a, 1, dequantized(weights))), 0.014);
}

TEST_P(Tier, MatmulSpoilsOnlyTheRowOfAnActivationThatIsNotFinite) {
  Random random(7);
  for (const Format format : all_formats) {
    const Weights weights = random_weights(format, 3, 256, random);
    for (const Activations activations : all_activations) {
      if (documented_activations(isa(), format, activations) != activations) continue;
      for (const size_t m : {2u, 17u}) {
        std::vector<float> a = random.gaussians(m * 256);
        a[256 + 100] = kInfinity;
        const std::vector<float> out = multiply(weights, a, m, with(activations, isa()));
        for (size_t i = 0; i < out.size(); ++i)
          ASSERT_EQ(std::isfinite(out[i]), i / 3 != 1) << format;
      }
    }
  }
}

TEST_P(Tier, ExactProductsRunOnTheirOwnTier) {
  Random random(8);
  for (const size_t m : {1u, 40u}) {
    const Int8Problem p = random_int8_problem({m, 64, 64}, random);
    std::vector<int32_t> out(m * 64);
    qgemm_i8_simd(Int8Weights::from_i8(p.b, p.b_scales, 64, 64), p.a, 1, m, {}, out, options());
    const Isa extended = isa() == Isa::neon_i8mm ? Isa::neon_dotprod
                         : isa() == Isa::amx     ? Isa::avx512_vnni
                                                 : isa();
    EXPECT_EQ(last_product_path().isa, m == 1 ? extended : isa());
    EXPECT_EQ(last_product_path().activations, Activations::int8);
    EXPECT_EQ(last_product_path().tiles == Tiles::none, isa() == Isa::reference);
    qgemm_i8_simd(m, 64, 64, p.a, 1, p.b, p.b_scales, {}, out, options());
    EXPECT_EQ(last_product_path().isa, m == 1 ? extended : isa());
  }
}

}  // namespace
}  // namespace qkern::test
