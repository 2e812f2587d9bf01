// The float products: three classes of weights, each with f32 and with int8 activations.
#include <algorithm>
#include <cmath>

#include "kernels/suite.hpp"

namespace qkern::test {
namespace {

// One random matrix, as the library packs it and as the oracle says it is stored.
struct Matrix {
  AnyWeights weights;
  std::vector<float> stored;
};

Matrix make_matrix(WeightClass format, const std::vector<float>& w, Shape shape, Options options) {
  return {AnyWeights::from_f32(format, w, shape.n, shape.k, options),
          oracle::stored_weights(format, w, shape.k)};
}

// Each row holds only -c, 0 and c, which int8 represents exactly however they are grouped. So even
// with int8 activations one misplaced value is far outside the bound.
std::vector<float> three_valued_rows(Shape shape, Random& random) {
  std::vector<float> a;
  for (size_t i = 0; i < shape.m; ++i) {
    const float c = random.uniform(0.2f, 5.0f);
    for (size_t p = 0; p < shape.k; ++p) a.push_back(c * static_cast<float>(random.integer(-1, 1)));
  }
  return a;
}

// Multiplies through guarded buffers and holds every output to its bound.
testing::AssertionResult is_bounded(const Matrix& matrix, const std::vector<float>& a, size_t m,
                                    size_t group, Options options, Placement placement) {
  constexpr float kScale = -0.7f;
  const Shape shape{m, matrix.weights.rows(), matrix.weights.cols()};
  const GuardedBuffer in(a, placement);
  const GuardedBuffer<float> out(m * shape.n, placement);
  if (m == 1 && placement != Placement::unaligned) {
    matrix.weights.gemv(in.span(), kScale, out.span(), options);
  } else {
    matrix.weights.gemm(in.span(), kScale, m, out.span(), options);
  }
  if (!out.margins_intact()) return testing::AssertionFailure() << "wrote outside out, " << shape;
  return within(out.span(), oracle::product(shape, a, kScale, matrix.stored),
                oracle::product_bounds(shape, a, kScale, matrix.stored, group))
         << ", " << shape;
}

void expect_bounded_outputs(const std::vector<Shape>& shapes, Isa isa) {
  Random random(1);
  for (const WeightClass format : kWeightClasses) {
    const Product plain{format, Activations::f32}, quantized{format, Activations::int8};
    for (size_t i = 0; i < shapes.size(); ++i) {
      const Shape shape{shapes[i].m, shapes[i].n, cols_for(format, shapes[i].k)};
      const Matrix matrix =
          make_matrix(format, random_matrix(shape.n, shape.k, random), shape, plain.options(isa));
      const std::vector<float> gaussian = random_matrix(shape.m, shape.k, random);
      const Placement other = i % 2 == 0 ? Placement::after_guard : Placement::unaligned;
      for (const Placement placement : {Placement::before_guard, other}) {
        ASSERT_TRUE(is_bounded(matrix, gaussian, shape.m, 0, plain.options(isa), placement))
            << plain;
      }
      ASSERT_TRUE(is_bounded(matrix, three_valued_rows(shape, random), shape.m, 0,
                             quantized.options(isa), Placement::before_guard))
          << quantized;
      ASSERT_TRUE(
          is_bounded(matrix, gaussian, shape.m, quantized.group(), quantized.options(isa), other))
          << quantized;
    }
  }
}

// Pools the error over all the outputs, multiplying each of `ms` rows of activations at a time.
void expect_promised_accuracy(Shape shape, float deviation, Isa isa,
                              const std::vector<size_t>& ms) {
  const size_t k = shape.k;
  Random random(k);
  const std::vector<float> a = random.gaussians(shape.m * k, deviation);
  for (const WeightClass format : kWeightClasses) {
    // Q4_0's f16 scale cannot hold weights of deviation 1e6.
    const float w_deviation =
        format == WeightClass::block_int4 ? std::min(deviation, 1e4f) : deviation;
    const Matrix matrix =
        make_matrix(format, random.gaussians(shape.n * k, w_deviation), shape, {.isa = isa});
    const std::vector<double> expected = oracle::product(shape, a, 1.0f, matrix.stored);
    for (const Activations activations : {Activations::f32, Activations::int8}) {
      const Product product{format, activations};
      for (const size_t m : ms) {
        std::vector<float> out(shape.m * shape.n, kNan);
        for (size_t i = 0; i < shape.m; i += m) {
          matrix.weights.gemm(span(a).subspan(i * k, m * k), 1.0f, m,
                              span(out).subspan(i * shape.n, m * shape.n), product.options(isa));
        }
        EXPECT_LE(relative_l2_error(out, expected), product.tolerance())
            << product << ", m " << m << ", k " << k << ", deviation " << deviation;
      }
    }
  }
}

TEST_P(Tier, Int4GemvGivesTheKnownAnswers) {
  struct Case {
    size_t size;
    float first, second, last;
  };
  for (const Case c :
       {Case{256, -9.7321f, -13.4236f, -7.6914f}, {768, 5.2967f, -12.3469f, 10.2558f}}) {
    std::vector<float> w(c.size * c.size), x(c.size), y(c.size);
    for (size_t i = 0; i < w.size(); ++i) w[i] = (static_cast<float>(i % 200) - 100) / 100;
    for (size_t i = 0; i < x.size(); ++i) x[i] = static_cast<float>(i) / static_cast<float>(c.size);
    AnyWeights::from_f32(WeightClass::int4, w, c.size, c.size, options())
        .gemv(x, 1.0f, y, options());
    EXPECT_NEAR(y[0], c.first, 1e-3);
    EXPECT_NEAR(y[1], c.second, 1e-3);
    EXPECT_NEAR(y.back(), c.last, 1e-3);
  }
}

TEST_P(Tier, Int4RowsOfOddLengthDoNotShareAByte) {
  const std::vector<float> w{1, 2, 7, -1, -2, -7}, ones{1, 1, 1};
  std::vector<float> y(2);
  AnyWeights::from_f32(WeightClass::int4, w, 2, 3, options()).gemv(ones, 1.0f, y, options());
  EXPECT_EQ(y, (std::vector{10.0f, -10.0f}));
}

TEST_P(Tier, ProductsAreBoundedAtEveryEdgeAndStayInsideTheirSpans) {
  expect_bounded_outputs(edge_shapes(), isa());
}

TEST_P(Tier, ProductsAreBoundedAcrossCacheBlocks) {
  expect_bounded_outputs({{260, 9, 288}, {7, 530, 288}, {35, 35, 1100}, {2, 9, 66'000}}, isa());
}

TEST_P(LargeTier, ProductsAreBoundedOnLargeShapes) {
  expect_bounded_outputs({{70, 130, 1100}, {260, 70, 1030}, {7, 9, 140'000}}, isa());
}

TEST_P(Tier, ProductsHaveThePromisedAccuracy) {
  expect_promised_accuracy({64, 256, 32}, 1e-6f, isa(), {1, 64});
  expect_promised_accuracy({64, 256, 32}, 1e6f, isa(), {1, 64});
  expect_promised_accuracy({64, 256, 288}, 1.0f, isa(), {64});
}

TEST_P(LargeTier, ProductsHaveThePromisedAccuracyAtLargeK) {
  expect_promised_accuracy({64, 256, 1024}, 1e-6f, isa(), {4});
  expect_promised_accuracy({64, 256, 1024}, 1e6f, isa(), {64});
  if (isa() == Isa::reference) {
    // The plain loops would take a minute over 64 rows, and they treat every row alike.
    expect_promised_accuracy({4, 256, 65'536}, 1.0f, isa(), {4});
  } else {
    expect_promised_accuracy({64, 256, 65'536}, 1.0f, isa(), {1, 64});
  }
}

// With every weight at its extreme and every activation at full scale, int16 sums come closest to
// wrapping. Unsigned nibbles make +7 the extreme, and signed ones -8.
TEST_P(Tier, ProductsSurviveFullScaleOperands) {
  constexpr size_t kRows = 17, kCols = 4096;
  const auto uniform_q4_0 = [](std::byte nibbles) {
    std::vector<std::byte> blocks(kRows * kCols / 32 * oracle::kBlockBytes, nibbles);
    for (size_t start = 0; start < blocks.size(); start += oracle::kBlockBytes) {
      blocks[start] = std::byte{0x00};
      blocks[start + 1] = std::byte{0x3c};  // d is 1
    }
    return AnyWeights::from_q4_0(blocks, kRows, kCols, options());
  };
  const auto uniform = [](WeightClass format, float value) {
    return AnyWeights::from_f32(format, std::vector(kRows * kCols, value), kRows, kCols, options());
  };
  const std::pair<AnyWeights, double> cases[] = {
      {uniform_q4_0(std::byte{0x00}), -8},
      {uniform_q4_0(std::byte{0xff}), 7},
      {uniform(WeightClass::int4, 7.0f), 7},
      {uniform(WeightClass::int4, -7.0f), -7},
      {uniform(WeightClass::int8, 127.0f), 127},
      {AnyWeights::from_i8(std::vector<int8_t>(kRows * kCols, -128), std::vector(kRows, 1.0f),
                           kRows, kCols, options()),
       -128}};
  for (const auto& [weights, weight] : cases) {
    for (const float activation : {127.0f, -127.0f}) {
      for (const size_t m : {1u, 13u, 33u}) {
        const std::vector<float> out =
            multiply(weights, std::vector(m * kCols, activation), m, {1, Activations::int8, isa()});
        EXPECT_LE(relative_l2_error(out, std::vector(m * kRows, weight * activation * kCols)), 1e-5)
            << weight << " * " << activation << ", m " << m;
      }
    }
  }
}

TEST_P(Tier, AnOutlierHarmsOnlyItsOwnGroup) {
  constexpr Shape kShape{5, 64, 1024};
  Random random(2);
  for (const WeightClass format : kWeightClasses) {
    const Product product{format, Activations::int8};
    // The weights ignore every value that could share a scale with the outlier, and most others.
    constexpr size_t kOutlier = 512;
    std::vector<float> w = random.gaussians(kShape.n * kShape.k);
    std::vector<float> a = random.gaussians(kShape.m * kShape.k);
    for (size_t i = 0; i < w.size(); ++i) {
      const size_t distance = std::max(i % kShape.k, kOutlier) - std::min(i % kShape.k, kOutlier);
      if (distance < product.group() || distance >= 2 * product.group()) w[i] = 0.0f;
    }
    for (size_t i = 0; i < kShape.m; ++i) a[i * kShape.k + kOutlier] = 1000.0f;

    const Matrix matrix = make_matrix(format, w, kShape, options());
    for (const size_t m : {size_t{1}, kShape.m}) {
      const auto expected =
          oracle::product({m, kShape.n, kShape.k}, span(a).first(m * kShape.k), 1, matrix.stored);
      // A shared scale would round every ordinary value to 0, an error of 100%.
      EXPECT_LE(relative_l2_error(multiply(matrix.weights, a, m, product.options(isa())), expected),
                0.02)
          << product << ", m " << m;
    }
  }
}

TEST_P(Tier, ANonFiniteActivationSpoilsItsWholeRowAndNoOther) {
  Random random(3);
  for (const Product product : kProducts) {
    const size_t n = 19, k = cols_for(product.format, 301);
    std::vector<float> w = random.gaussians(n * k);
    std::fill_n(w.begin(), k, 0.0f);  // zero times infinity is not finite either
    const AnyWeights weights = AnyWeights::from_f32(product.format, w, n, k, options());
    for (const size_t m : {1u, 7u}) {
      const std::vector<float> clean = random.gaussians(m * k);
      const std::vector<float> expected = multiply(weights, clean, m, product.options(isa()));
      for (const float bad : kNonFinite) {
        for (const size_t position : {size_t{0}, random.integer<size_t>(1, k - 2), k - 1}) {
          const size_t row = random.integer<size_t>(0, m - 1);
          std::vector<float> a = clean;
          a[row * k + position] = bad;
          const std::vector<float> out = multiply(weights, a, m, product.options(isa()));
          for (size_t i = 0; i < out.size(); ++i) {
            ASSERT_TRUE(i / n == row ? !std::isfinite(out[i]) : out[i] == expected[i])
                << product << ": " << bad << " at " << row << ',' << position << " of " << m
                << " rows makes output " << i << ' ' << out[i];
          }
        }
      }
    }
  }
}

TEST_P(Tier, ZeroAndSubnormalActivationsGiveOutputsNearZero) {
  Random random(4);
  for (const Product product : kProducts) {
    const AnyWeights weights =
        AnyWeights::from_f32(product.format, random.gaussians(9 * 64), 9, 64, options());
    for (const float tiny : {0.0f, 1e-45f, -1e-39f, 1e-37f}) {
      for (const size_t m : {1u, 5u}) {
        const auto out = multiply(weights, std::vector(m * 64, tiny), m, product.options(isa()));
        EXPECT_TRUE(within(out, std::vector(m * 9, 0.0), std::vector(m * 9, 1e3 * std::fabs(tiny))))
            << product << ", " << tiny;
      }
    }
  }
}

TEST_P(Tier, ProductsAcceptZeroSizes) {
  for (const Product product : kProducts) {
    for (const Shape shape : {Shape{0, 0, 0}, {0, 9, 32}, {9, 0, 32}, {1, 19, 0}, {14, 19, 0}}) {
      const auto [m, n, k] = shape;
      const AnyWeights weights =
          AnyWeights::from_f32(product.format, std::vector(n * k, 1.0f), n, k, options());
      EXPECT_EQ(multiply(weights, std::vector(m * k, 1.0f), m, product.options(isa())),
                std::vector(m * n, 0.0f))
          << product << ' ' << shape;
    }
  }
}

}  // namespace
}  // namespace qkern::test
