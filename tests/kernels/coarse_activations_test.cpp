// Activations::int8_row and bf16: when they run, and what they give.
#include <bit>
#include <cmath>

#include <qkern/engine/product.hpp>
#include <qkern/tile/tiers.hpp>

#include "kernels/documented_paths.hpp"

namespace qkern::test {
namespace {

constexpr Format kRowFormats[] = {Format::row_int8, Format::row_int4};

TEST_P(Tier, AKindOfActivationsThatIsLackingGivesWayToTheNextMoreExact) {
  Random random(1);
  const std::vector<float> a = random.gaussians(2 * 256);
  for (const Format format : all_formats) {
    const Weights weights = random_weights(format, 5, 256, random);
    for (const Activations asked : all_activations) {
      const Activations used = documented_activations(isa(), format, asked);
      EXPECT_EQ(library::activations_used(format, 256, {1, asked, isa()}), used) << format;
      const std::vector<float> out = multiply(weights, a, 2, {1, asked, isa()});
      EXPECT_EQ(last_product_path().activations, used) << format;
      EXPECT_TRUE(same_bits(out, multiply(weights, a, 2, {1, used, isa()}))) << format;
    }
  }
  EXPECT_TRUE(is_refused(
      [] {
        activations_used(Format::q4_0, 32, {1, Activations{4}});
      },
      {"is 4"}));
  EXPECT_TRUE(is_refused([] { activations_used(Format{99}, 32, {}); }, {"is 99"}));
}

TEST_P(Tier, Int8RowGivesTheSameBitsForAnyRowsThreadsAndTier) {
  constexpr size_t kRows = 35, kN = 83;
  Random random(2);
  for (const Format format : kRowFormats) {
    for (const size_t k : {0u, 1u, 96u, 1100u}) {
      const Weights weights = random_weights(format, kN, k, random);
      const std::vector<float> a = random_matrix(kRows, k, random);
      const std::vector<float> expected =
          multiply(weights, a, kRows, {1, Activations::int8_row, Isa::reference});
      for (const size_t m : {1u, 2u, 5u, 8u, 16u, 17u, 35u}) {
        const Options chosen{static_cast<int>(m % 3 + 1), Activations::int8_row, isa()};
        const span<const float> part = span(expected).last(m * kN);
        ASSERT_TRUE(same_bits(multiply(weights, span(a).last(m * k), m, chosen),
                              {part.begin(), part.end()}))
            << format << ", m " << m << ", k " << k;
        EXPECT_TRUE(ran_on(isa(), format, Activations::int8_row));
      }
    }
  }
}

TEST_P(Tier, Int8RowHoldsTheLargestSumAndGivesWayBeyondIt) {
  for (const size_t k : {131'071u, 140'000u}) {
    const auto weights =
        Int8Weights::from_i8(std::vector<int8_t>(k, -128), std::vector{1.0f}, 1, k);
    for (const size_t m : {1u, 9u}) {
      const std::vector<float> out =
          multiply(weights, std::vector(m * k, 127.0f), m, {1, Activations::int8_row, isa()});
      EXPECT_EQ(last_product_path().activations,
                k > 131'071 ? Activations::int8 : Activations::int8_row);
      EXPECT_EQ(out, std::vector(m, static_cast<float>(-128.0 * 127 * static_cast<double>(k))));
    }
  }
}

TEST_P(Tier, CoarseActivationsKeepTheirPromisedAccuracy) {
  constexpr Shape kShape{64, 64, 512};
  Random random(3);
  const std::vector<float> a = random.gaussians(kShape.m * kShape.k),
                           w = random.gaussians(kShape.n * kShape.k);
  for (const auto& [format, asked, limit] :
       {std::tuple{Format::row_int8, Activations::int8_row, 0.011},
        {Format::bf16, Activations::bf16, 0.002}}) {
    const Weights weights = Weights::from_f32(format, w, kShape.n, kShape.k);
    EXPECT_LE(relative_l2_error(multiply(weights, a, kShape.m, {1, asked, isa()}),
                                oracle::product(kShape, a, 1, dequantized(weights))),
              limit);
  }
}

TEST_P(Tier, Bf16RoundsTiesToEvenAndKeepsEveryNan) {
  if (documented_activations(isa(), Format::bf16, Activations::bf16) != Activations::bf16) return;
  const Weights one = Weights::from_f32(Format::bf16, std::vector{1.0f}, 1, 1);
  const float largest_nan = std::bit_cast<float>(0x7fffffffu);
  std::vector<float> a{1 + 0x1p-8f, -1 - 0x3p-8f, 1 + 0x1.1p-8f, largest_nan};
  for (const size_t m : {4u, 20u}) {
    a.resize(m);
    const std::vector<float> out = multiply(one, a, m, {1, Activations::bf16, isa()});
    EXPECT_EQ(std::vector(out.begin(), out.begin() + 3),
              (std::vector{1.0f, -1 - 0x1p-6f, 1 + 0x1p-7f}));
    EXPECT_TRUE(std::isnan(out[3]));
  }
}

#if defined(__x86_64__)
// Intel's CPUs have the instruction too, though products do not choose it there.
TEST(Bf16Dot, MatchesDoublePrecisionOnAnyCpuThatHasIt) {
  if (!__builtin_cpu_supports("avx512bf16")) GTEST_SKIP() << "this CPU lacks AVX512_BF16";
  using Tier = detail::avx512_vnni::KernelsWithBf16;
  static constexpr detail::KernelSet<float> kKernels = Tier::bf16();
  Random random(4);
  for (const Shape shape : {Shape{9, 70, 45}, Shape{17, 19, 1300}, Shape{36, 130, 256}}) {
    const Weights weights = random_weights(Format::bf16, shape.n, shape.k, random);
    const std::vector<float> a = random_matrix(shape.m, shape.k, random);
    std::vector<float> out(shape.m * shape.n, kNan);
    const detail::Target<float> target{
        weights.packed().panels(), &kKernels, {out.data(), shape.n, 1, nullptr, false}};
    detail::multiply_in_passes<float>({&target, 1}, {a.data(), shape.m, shape.k, shape.k},
                                      Tier::kFinish, {.threads = 1});
    EXPECT_EQ(last_product_path().tiles, Tiles::many_rows);
    EXPECT_LE(
        relative_l2_error(out, oracle::product(shape, as_activations(Activations::bf16, a, shape.k),
                                               1, dequantized(weights))),
        1e-5);
  }
}
#endif

}  // namespace
}  // namespace qkern::test
