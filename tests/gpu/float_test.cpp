// The f32 and fp16 products and the norms against double precision.
#include <cfloat>
#include <cmath>

#include "fixture.hpp"

namespace qkern::test {
namespace {

using gpu::DeviceBuffer;

std::vector<float> transposed(const std::vector<float>& values, std::size_t rows,
                              std::size_t cols) {
  std::vector<float> result(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) result[i % cols * rows + i / cols] = values[i];
  return result;
}

using Matmul = GpuTest;

TEST_F(Matmul, BothTilingsMatchDoublePrecisionOnEveryShape) {
  for (const ProductCase& c : kProductCases) {
    const std::vector<float> x = random_.gaussians(c.m * c.k);
    const std::vector<float> w = random_.gaussians(c.n * c.k);
    const std::vector<float> bias = random_.gaussians(c.n, 3);
    const std::vector<double> expected = double_product(c, x, w, 1, bias);
    const OnDevice blocked(std::vector<float>(c.m * c.n, NAN), c.offset);
    const OnDevice small(std::vector<float>(c.m * c.n, NAN), c.offset);
    gpu::matmul_blocked(c.m, c.n, c.k, OnDevice(x, c.offset), OnDevice(w, c.offset), OnDevice(bias),
                        blocked);
    gpu::matmul_small(c.m, c.n, c.k, OnDevice(x, c.offset),
                      OnDevice(transposed(w, c.n, c.k), c.offset), OnDevice(bias), small);
    EXPECT_LE(relative_l2_error(blocked.to_host(), expected), 1e-5) << c;
    EXPECT_LE(relative_l2_error(small.to_host(), expected), 1e-5) << c;
  }
}

TEST_F(Matmul, TheSelectorSwitchesAtItsThreshold) {
  EXPECT_EQ(gpu::TilingSelector{}.pick(1535), gpu::Tiling::small);
  EXPECT_EQ(gpu::TilingSelector{}.pick(1536), gpu::Tiling::blocked);

  const ProductCase c{3, 40, 21};
  const std::vector<float> x = random_.gaussians(c.m * c.k);
  const std::vector<float> w = random_.gaussians(c.n * c.k);
  for (const std::size_t threshold : {40U, 41U}) {
    const gpu::MatmulWeights weights(w, c.n, c.k, {.blocked_from = threshold});
    EXPECT_EQ(weights.tiling(), threshold == 40 ? gpu::Tiling::blocked : gpu::Tiling::small);
    DeviceBuffer<float> y(c.m * c.n);
    gpu::matmul(weights, DeviceBuffer(x), c.m, {}, y);
    EXPECT_LE(relative_l2_error(y.to_host(), double_product(c, x, w)), 1e-5);
  }
}

TEST_F(Matmul, RefusesBadArguments) {
  DeviceBuffer<float> x(16);
  DeviceBuffer<float> y(16);
  EXPECT_TRUE(is_refused([&] { gpu::matmul_small(4, 5, 2, x, x, {}, y); },
                         {"matmul_small", "y holds 16", "20"}));
  EXPECT_TRUE(
      is_refused([&] { gpu::matmul_blocked(4, 4, 4, x, y, {}, y); }, {"y (", "overlaps w"}));
  EXPECT_TRUE(is_refused([&] { gpu::MatmulWeights(std::vector<float>(5), 2, 3); }, {"w holds 5"}));
}

TEST(Half, EveryValueSurvivesARoundTripAndTiesGoToEven) {
  for (std::uint16_t bits = 0; bits < 0x7bff; ++bits) {
    const auto next = static_cast<std::uint16_t>(bits + 1);
    const float value = gpu::to_float({bits});
    const float tie = (value + gpu::to_float({next})) / 2;
    ASSERT_EQ(gpu::to_half(-value).bits, bits | 0x8000);
    ASSERT_EQ(gpu::to_half(tie).bits, bits % 2 == 0 ? bits : next);
    ASSERT_EQ(gpu::to_half(std::nextafter(tie, INFINITY)).bits, next);
  }
  EXPECT_EQ(gpu::to_float({0x3c00}), 1.0F);
  EXPECT_EQ(gpu::to_float({0x0001}), 0x1p-24F);
  EXPECT_EQ(gpu::to_float(gpu::to_half(65519)), 65504.0F);
  EXPECT_EQ(gpu::to_float(gpu::to_half(-65520)), -INFINITY);
  EXPECT_TRUE(std::isnan(gpu::to_float(gpu::to_half(NAN))));
}

using GemmF16 = GpuTest;

// By relative error: at this size of input, an absolute tolerance would pass an output of zeros.
TEST_F(GemmF16, MatchesItsOracleAndDoublePrecisionOnEveryShape) {
  const auto random_values = [&](std::size_t count) {
    std::vector<float> values = random_.uniforms(count, -0.05F, 0.05F);
    // No subnormals, which gfx90a's matrix cores read as zero.
    for (float& v : values) v = std::fabs(v) < 0x1p-14F ? 0 : gpu::to_float(gpu::to_half(v));
    return values;
  };
  for (const ProductCase& c : kProductCases) {
    const std::vector<float> a_values = random_values(c.m * c.k);
    const std::vector<float> b_columns = random_values(c.n * c.k);
    const std::vector<double> expected = double_product(c, a_values, b_columns);
    const std::vector<gpu::Half> a = to_halves(a_values);
    const std::vector<gpu::Half> b = to_halves(transposed(b_columns, c.n, c.k));
    std::vector<float> oracle(c.m * c.n, NAN);
    gpu::gemm_f16_reference(c.m, c.n, c.k, a, b, oracle);
    EXPECT_LE(relative_l2_error(oracle, expected), 1e-7) << c;
    for (const bool matrix_cores : {false, true}) {
      const OnDevice out(std::vector<float>(c.m * c.n, NAN), c.offset);
      gpu::gemm_f16(c.m, c.n, c.k, OnDevice(a, c.offset), OnDevice(b, c.offset), out,
                    {.matrix_cores = matrix_cores});
      EXPECT_LE(relative_l2_error(out.to_host(), expected), 1e-5)
          << c << ", matrix cores: " << matrix_cores;
      if (!gpu::matrix_cores_in_use()) break;
    }
  }
}

// An empty beta makes it an RMS norm.
std::vector<double> expected_norm(const std::vector<float>& x, const std::vector<float>& gamma,
                                  const std::vector<float>& beta, float eps) {
  const std::size_t cols = gamma.size();
  std::vector<double> out(x.size());
  for (std::size_t first = 0; first < x.size(); first += cols) {
    double mean = 0;
    double squares = 0;
    for (std::size_t i = 0; i < beta.size(); ++i) mean += x[first + i];
    mean /= static_cast<double>(cols);
    for (std::size_t i = 0; i < cols; ++i) squares += std::pow(x[first + i] - mean, 2);
    const double deviation = std::sqrt(squares / static_cast<double>(cols) + eps);
    for (std::size_t i = 0; i < cols; ++i) {
      const double standard = deviation == 0 ? 0 : (x[first + i] - mean) / deviation;
      out[first + i] = gamma[i] * standard + (beta.empty() ? 0 : beta[i]);
    }
  }
  return out;
}

class Norms : public GpuTest {
 protected:
  // Checks both norms: the layer norm in place, the RMS norm into other memory.
  void expect_accurate(const std::vector<float>& x, std::size_t cols, float eps,
                       std::size_t offset = 0) {
    SCOPED_TRACE(testing::Message() << x.size() / cols << " rows of " << cols << " from " << x[0]);
    const std::vector<float> gamma = random_.uniforms(cols, -100, 100);
    const std::vector<float> beta = random_.uniforms(cols, -100, 100);
    const OnDevice data(x, offset);
    const OnDevice rms(std::vector<float>(x.size(), NAN), offset);
    gpu::rms_norm_rows(data, OnDevice(gamma, offset), eps, rms);
    gpu::layer_norm_rows(data, OnDevice(gamma), OnDevice(beta, offset), eps, data);
    expect_close(rms.to_host(), expected_norm(x, gamma, {}, eps));
    expect_close(data.to_host(), expected_norm(x, gamma, beta, eps));
  }

  static void expect_close(const std::vector<float>& actual, const std::vector<double>& expected) {
    for (std::size_t i = 0; i < actual.size(); ++i) {
      ASSERT_NEAR(actual[i], expected[i], 1e-4 * (1 + std::fabs(expected[i]))) << "value " << i;
    }
  }
};

TEST_F(Norms, AreAccurateAtEveryWidth) {
  for (const std::size_t cols : {1U, 3U, 64U, 257U, 1024U, 1025U, 4100U}) {
    expect_accurate(random_.gaussians(5 * cols), cols, 1e-5F);
    expect_accurate(random_.uniforms(2 * cols, 3, 9), cols, 0.5F, 1);
  }
  expect_accurate(random_.gaussians(600 * 8), 8, 1e-5F);
  expect_accurate(random_.gaussians(70 * 1028), 1028, 1e-5F);
}

TEST_F(Norms, AreAccurateOverTheWholeRangeOfF32) {
  for (const std::size_t cols : {101U, 1500U}) {
    expect_accurate(random_.uniforms(cols, 1e7F, 1e7F + 4), cols, 1e-5F);
    expect_accurate(random_.gaussians(cols, 1e25F), cols, 1e-5F);
    expect_accurate(random_.gaussians(cols, 1e-42F), cols, 0);
    expect_accurate(std::vector<float>(cols, 0.1F), cols, 0);
    expect_accurate(std::vector<float>(cols, 0), cols, 0);
    std::vector<float> extremes(cols, FLT_MAX);
    extremes[0] = -FLT_MAX;
    expect_accurate(extremes, cols, 1e-5F);
  }
}

TEST_F(Norms, RefuseBadArguments) {
  DeviceBuffer<float> x(12);
  const DeviceBuffer<float> four(4);
  const DeviceBuffer<float> five(5);
  EXPECT_TRUE(is_refused([&] { gpu::rms_norm_rows(x, five, 0, x); }, {"x holds 12", "multiple"}));
  EXPECT_TRUE(
      is_refused([&] { gpu::layer_norm_rows(x, four, five, 0, x); }, {"beta holds 5", "4"}));
  EXPECT_TRUE(is_refused([&] { gpu::rms_norm_rows(x, four, -1, x); }, {"eps is -1", "0 or more"}));
  EXPECT_TRUE(is_refused(
      [&] { gpu::rms_norm_rows(x.span().subspan(0, 8), four, 0, x.span().subspan(4, 8)); },
      {"out (", "overlaps x"}));
  EXPECT_NO_THROW(gpu::rms_norm_rows({}, {}, 0, {}));
}

}  // namespace
}  // namespace qkern::test
