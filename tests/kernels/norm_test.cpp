// Layer norm and RMS norm, of one row and of many.
#include <algorithm>
#include <cmath>

#include "kernels/suite.hpp"

namespace qkern::test {
namespace {

// The RMS norm is the one with no beta. One row takes the single-row function.
void normalize(span<const float> x, span<const float> gamma, span<const float> beta, float eps,
               span<float> out, Options options) {
  const bool one_row = x.size() == gamma.size();
  if (beta.empty()) {
    (one_row ? library::rms_norm : library::rms_norm_rows)(x, gamma, eps, out, options);
  } else {
    (one_row ? library::layer_norm : library::layer_norm_rows)(x, gamma, beta, eps, out, options);
  }
}

testing::AssertionResult is_close(span<const float> actual, const std::vector<double>& expected) {
  std::vector<double> bounds = expected;
  for (double& bound : bounds) bound = 1e-4 * (1 + std::fabs(bound));
  return within(actual, expected, bounds);
}

// Both norms, apart and in place, with gamma and beta as large as the promise allows.
testing::AssertionResult both_norms_hold(const std::vector<float>& x, size_t width, float eps,
                                         Options options,
                                         Placement placement = Placement::before_guard) {
  Random random(width);
  const GuardedBuffer gamma(random.uniforms(width, -100.0f, 100.0f), placement);
  const GuardedBuffer beta(random.uniforms(width, -100.0f, 100.0f), placement);
  for (const span<const float> shift : {beta.span(), span<float>()}) {
    const char* name = shift.empty() ? " (RMS norm)" : " (layer norm)";
    const GuardedBuffer in(x, placement);
    const GuardedBuffer<float> out(x.size(), placement);
    normalize(in.span(), gamma.span(), shift, eps, out.span(), options);
    auto result = is_close(out.span(), oracle::norm(x, gamma.span(), shift, eps));
    if (!result) return result << name;

    normalize(in.span(), gamma.span(), shift, eps, in.span(), options);
    result = same_bits(in.to_vector(), out.to_vector());
    if (!result) return result << " in place" << name;
    if (!in.margins_intact() || !out.margins_intact()) {
      return testing::AssertionFailure() << "wrote outside out" << name;
    }
  }
  return testing::AssertionSuccess();
}

std::vector<float> around(float mean, float spread, size_t count, Random& random) {
  std::vector<float> values = random.uniforms(count, -1.0f, 1.0f);
  for (float& value : values) value = mean + spread * value;
  return values;
}

TEST_P(Tier, NormsGiveTheKnownAnswers) {
  std::vector<float> x(768), out(768);
  for (size_t i = 0; i < x.size(); ++i) x[i] = (static_cast<float>(i) - 384) / 100;
  const std::vector<float> gamma(768, 1.0f), beta(768, 0.0f);
  library::layer_norm(x, gamma, beta, 1e-5f, out, options());
  EXPECT_NEAR(out.front(), -1.729795, 1e-5);
  EXPECT_NEAR(out.back(), 1.729795, 1e-5);
  library::rms_norm(x, gamma, 1e-5f, out, options());
  EXPECT_NEAR(out.front(), -1.732046, 1e-5);
  EXPECT_NEAR(out.back(), 1.727536, 1e-5);

  x = {40000, 40001, 40002, 40003};
  library::layer_norm(x, span(gamma).first(4), span(beta).first(4), 1e-5f, x, options());
  EXPECT_TRUE(
      within(x, std::vector{-1.341635, -0.447212, 0.447212, 1.341635}, std::vector(4, 1e-5)));
}

TEST_P(Tier, NormsHoldAtEveryWidthAndStayInsideTheirSpans) {
  Random random(1);
  for (size_t width = 1; width <= 140; ++width) {
    for (const size_t rows : {1u, 5u}) {
      const std::vector<float> x = random_matrix(rows, width, random);
      for (const Placement placement : kPlacements) {
        ASSERT_TRUE(both_norms_hold(x, width, 1e-5f, options(), placement)) << rows << 'x' << width;
      }
    }
  }
}

TEST_P(Tier, NormsHoldWhenTheMeanDwarfsTheSpread) {
  Random random(2);
  for (const size_t width : {2u, 7u, 100u, 771u, 4096u}) {
    for (const float mean : {1e-20f, 1.0f, -4e4f, 1e7f, 1e30f}) {
      for (const float ratio : {1.0f, 0.1f, 1e-2f, 1e-3f, 1e-5f, 2e-7f}) {
        const std::vector<float> x = around(mean, mean * ratio, width, random);
        ASSERT_TRUE(both_norms_hold(x, width, 0.0f, options()))
            << "width " << width << ", mean " << mean << ", ratio " << ratio;
      }
    }
  }
}

// Squares overflow f32 above 2^64 and vanish below 2^-75; sums and differences overflow near 2^128.
TEST_P(Tier, NormsHoldAtEveryMagnitude) {
  Random random(3);
  for (int exponent = -149; exponent <= 128; ++exponent) {
    const float limit = exponent == 128 ? kFloatMax : std::ldexp(1.0f, exponent);
    for (const float eps : {0.0f, 1e-42f, 1e-5f, kFloatMax}) {
      ASSERT_TRUE(both_norms_hold(around(0.0f, limit, 2 * 41, random), 41, eps, options()))
          << "magnitude " << limit << ", eps " << eps;
    }
  }
  std::vector<float> lopsided(41, kFloatMax);
  lopsided[20] = -kFloatMax;
  EXPECT_TRUE(both_norms_hold(lopsided, 41, 1e-5f, options()));
}

// An algorithm that shifts by the first value is at its worst when that value is the outlier.
TEST_P(Tier, NormsHoldBesideAnOutlier) {
  Random random(4);
  for (const size_t width : {33u, 4099u}) {
    for (const size_t position : {size_t{0}, width / 2, width - 1}) {
      for (const float outlier : {30.0f, -1e4f, 1e25f}) {
        std::vector<float> x = random.gaussians(width);
        x[position] = outlier;
        ASSERT_TRUE(both_norms_hold(x, width, 1e-5f, options()))
            << outlier << " at " << position << " of " << width;
      }
    }
  }
}

// Adding equal terms rounds the same way each time, so a long f32 sum drifts.
TEST_P(Tier, NormsHoldOnLongRows) {
  constexpr size_t kWidth = 200'003;
  Random random(5);
  std::vector<float> steps(kWidth, 0.1f);
  std::fill_n(steps.begin(), kWidth / 2, -0.3f);
  EXPECT_TRUE(both_norms_hold(steps, kWidth, 1e-5f, options()));
  EXPECT_TRUE(both_norms_hold(around(3.0f, 1.0f, kWidth, random), kWidth, 1e-5f, options()));
}

TEST_P(Tier, AZeroDenominatorGivesBeta) {
  Random random(6);
  for (const size_t width : {1u, 3u, 64u, 771u}) {
    const std::vector<float> gamma = random.gaussians(width), beta = random.gaussians(width);
    std::vector<float> out(width, kNan);
    for (const float constant : {0.0f, 0.1f, -1e-40f, 3e20f, kFloatMax}) {
      library::layer_norm(std::vector(width, constant), gamma, beta, 0.0f, out, options());
      EXPECT_EQ(out, beta) << width << " times " << constant;
    }
    library::rms_norm(std::vector(width, 0.0f), gamma, 0.0f, out, options());
    EXPECT_EQ(out, std::vector(width, 0.0f));
  }
}

TEST_P(Tier, NormsTreatEachRowAlone) {
  constexpr size_t kWidth = 50;
  Random random(7);
  std::vector<float> x;
  for (const float mean : {0.0f, 1e6f, 0.0f, 1e30f, 1.0f, 0.0f, -5.0f}) {
    const std::vector<float> row = around(mean, 1.0f, kWidth, random);
    x.insert(x.end(), row.begin(), row.end());
  }
  EXPECT_TRUE(both_norms_hold(x, kWidth, 1e-5f, options()));

  const std::vector<float> gamma(kWidth, 1.0f);
  const std::vector<double> expected = oracle::norm(span(x).subspan(kWidth), gamma, gamma, 1e-5f);
  x[3] = kNan;
  library::layer_norm_rows(x, gamma, gamma, 1e-5f, x, options());
  EXPECT_TRUE(is_close(span(x).subspan(kWidth), expected));
}

TEST_P(Tier, NormsAcceptZeroSizes) {
  const std::vector<float> gamma(8, 1.0f);
  EXPECT_NO_THROW({
    library::layer_norm({}, {}, {}, 1e-5f, {}, options());
    library::rms_norm({}, {}, 1e-5f, {}, options());
    library::layer_norm_rows({}, gamma, gamma, 1e-5f, {}, options());
    library::rms_norm_rows({}, gamma, 1e-5f, {}, options());
    library::layer_norm_rows({}, {}, {}, 1e-5f, {}, options());
    library::rms_norm_rows({}, {}, 1e-5f, {}, options());
  });
}

}  // namespace
}  // namespace qkern::test
