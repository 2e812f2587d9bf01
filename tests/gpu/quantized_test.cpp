// The int8 and int4 kernels against the CPU library.
#include <cfloat>
#include <cmath>

#include <qkern/int4.hpp>
#include <qkern/int8.hpp>
#include <qkern/qgemm.hpp>

#include "fixture.hpp"

namespace qkern::test {
namespace {

using gpu::DeviceBuffer;

struct Int8Problem {
  ProductCase shape;
  std::vector<std::int8_t> a;
  float a_scale;
  std::vector<std::int8_t> b;
  std::vector<float> b_scales;
  std::vector<std::int32_t> bias;
};

Int8Problem random_problem(const ProductCase& c, Random& random) {
  return {c,
          random.int8s(c.m * c.k),
          0.37F,
          random.int8s(c.n * c.k),
          random.uniforms(c.n, -2, 2),
          random.integers<std::int32_t>(c.n, -1000, 1000)};
}

// Runs both entry points on both kinds of core.
void expect_cpu_bits(const Int8Problem& p) {
  SCOPED_TRACE(p.shape);
  const auto [m, n, k, offset] = p.shape;
  std::vector<std::int32_t> expected(m * n);
  qgemm_i8(m, n, k, p.a, p.a_scale, p.b, p.b_scales, p.bias, expected);

  const OnDevice a(p.a, offset);
  const OnDevice b(p.b, offset);
  const OnDevice b_scales(p.b_scales, offset);
  const OnDevice bias(p.bias, offset);
  const gpu::Int8Weights weights(Int8Weights::from_i8(p.b, p.b_scales, n, k));
  for (const bool matrix_cores : {false, true}) {
    const OnDevice plain(std::vector<std::int32_t>(m * n, 12345), offset);
    const OnDevice packed(std::vector<std::int32_t>(m * n, 12345), offset);
    gpu::qgemm_i8(m, n, k, a, p.a_scale, b, b_scales, bias, plain, {.matrix_cores = matrix_cores});
    gpu::qgemm_i8(weights, a, p.a_scale, m, bias, packed, {.matrix_cores = matrix_cores});
    if (m * n != 0 && m <= 4) {
      EXPECT_EQ(gpu::last_kernel_name(), "qgemv_panels");
    }
    EXPECT_TRUE(same_bits(plain.to_host(), expected)) << "matrix cores: " << matrix_cores;
    EXPECT_TRUE(same_bits(packed.to_host(), expected)) << "matrix cores: " << matrix_cores;
    if (!gpu::matrix_cores_in_use()) break;
  }
}

using Qgemm = GpuTest;

TEST_F(Qgemm, IsBitIdenticalOnEveryShape) {
  for (const ProductCase& shape : kProductCases) expect_cpu_bits(random_problem(shape, random_));
}

TEST_F(Qgemm, RoundsTiesAwayFromZeroWithoutABias) {
  for (const std::size_t m : {1U, 9U}) {
    Int8Problem problem = random_problem({m, 40, 19}, random_);
    problem.a_scale = 0.5F;
    problem.b_scales.assign(40, 1.0F);
    problem.bias.clear();
    expect_cpu_bits(problem);
  }
}

TEST_F(Qgemm, ClampsAfterAddingTheBias) {
  Int8Problem problem = random_problem({9, 40, 64}, random_);
  problem.a_scale = 40'000;
  problem.b_scales[0] = 1e30F;
  problem.bias = random_.integers<std::int32_t>(40, INT32_MIN, INT32_MAX);
  expect_cpu_bits(problem);
}

TEST_F(Qgemm, SumsPastInt32) {
  constexpr std::size_t kDepth = 131'072;
  Int8Problem problem = random_problem({5, 2, kDepth}, random_);
  problem.a.assign(5 * kDepth, -128);
  std::fill_n(problem.b.begin(), kDepth, -128);
  problem.b_scales.assign(2, 0.25F);
  expect_cpu_bits(problem);
}

TEST_F(Qgemm, MarksTheColumnOfAScaleThatIsNotFinite) {
  const DeviceBuffer scales(std::vector<float>{NAN, INFINITY, -INFINITY, 1e30F, 1e-30F});
  const DeviceBuffer b(std::vector<std::int8_t>(5, 1));
  const DeviceBuffer bias(std::vector<std::int32_t>(5, 7));
  for (const std::vector<std::int8_t>& a : {std::vector<std::int8_t>{-2, 0, 2}, {-2, 0, 2, 3, 4}}) {
    DeviceBuffer<std::int32_t> out(a.size() * 5);
    gpu::qgemm_i8(a.size(), 5, 1, DeviceBuffer(a), 1e30F, b, scales, bias, out);
    const std::vector<std::int32_t> actual = out.to_host();
    for (std::size_t i = 0; i < actual.size(); ++i) {
      EXPECT_EQ(actual[i], i % 5 < 4 ? INT32_MIN : a[i / 5] + 7) << i;
    }
  }
}

TEST_F(Qgemm, RefusesBadArguments) {
  const DeviceBuffer<std::int8_t> bytes(64);
  const DeviceBuffer<float> scales(4);
  DeviceBuffer<std::int32_t> out(16);
  EXPECT_TRUE(is_refused([&] { gpu::qgemm_i8(4, 4, 17, bytes, 1, bytes, scales, {}, out); },
                         {"qgemm_i8", "a holds 64", "68"}));
  EXPECT_TRUE(is_refused([&] { gpu::qgemm_i8(4, 4, 4, bytes, NAN, bytes, scales, {}, out); },
                         {"a_scale", "finite"}));
  EXPECT_TRUE(is_refused([&] { gpu::qgemm_i8(4, 4, 4, bytes, 1, bytes, scales, out, out); },
                         {"out (", "overlaps bias"}));
  EXPECT_TRUE(is_refused([&] { gpu::qgemm_i8(SIZE_MAX, 4, 4, bytes, 1, bytes, scales, {}, out); },
                         {"overflows"}));
  const gpu::Int8Weights huge(Int8Weights::from_i8(random_.int8s(1), std::vector{1e30F}, 1, 1));
  EXPECT_TRUE(
      is_refused([&] { gpu::qgemm_i8(huge, bytes, 1e30F, 1, {}, out); }, {"largest weight scale"}));
}

// Under QKERN_EMULATOR_FAULTY_MFMA this runs in a process of its own, so the check is yet to come.
using MatrixCores = GpuTest;

TEST_F(MatrixCores, AreUsedUnlessTheirSelfCheckFails) {
  const bool faulty = std::getenv("QKERN_EMULATOR_FAULTY_MFMA") != nullptr;
  for_each_device([&] {
    const bool present = gpu::device_info().matrix_cores;
    SCOPED_TRACE(gpu::device_info().architecture);
    expect_cpu_bits(random_problem({70, 67, 70}, random_));
    EXPECT_EQ(gpu::matrix_cores_in_use(), present && !faulty);
    EXPECT_EQ(gpu::last_kernel_name(),
              present && !faulty ? "qgemm_tiled<MatrixCores>" : "qgemm_tiled<VectorCores>");
  });
}

// In a process of its own, since the check runs once.
TEST(MatrixCoresDeathTest, WarnOnlyWhenTheirSelfCheckFails) {
  if (gpu::backend() != gpu::Backend::emulator) GTEST_SKIP() << "only the emulator can be faulty";
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const bool faulty = std::getenv("QKERN_EMULATOR_FAULTY_MFMA") != nullptr;
  EXPECT_EXIT(
      {
        gpu::matrix_cores_in_use();
        std::_Exit(0);
      },
      testing::ExitedWithCode(0), faulty ? "failed their self-check" : "^$");
}

TEST(MatrixCoresDeathTest, AreCheckedWithTheKernelThatMatmulUses) {
  if (gpu::backend() != gpu::Backend::emulator) GTEST_SKIP() << "needs a device of its choosing";
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(
      {
        setenv("QKERN_EMULATOR_DEVICES", "sm_80", 1);
        unsetenv("QKERN_EMULATOR_FAULTY_MFMA");
        const bool in_use = gpu::matrix_cores_in_use();
        std::_Exit(in_use && gpu::last_kernel_name() == "scaled_tiled<MatrixCores>" ? 0 : 1);
      },
      testing::ExitedWithCode(0), "^$");
}

TEST(MatrixCoresDeathTest, AreNotBlamedForCodeCompiledForAnOlderTarget) {
  if (gpu::backend() != gpu::Backend::emulator) GTEST_SKIP() << "needs a device of its choosing";
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(
      {
        setenv("QKERN_EMULATOR_DEVICES", "sm_90", 1);
        setenv("QKERN_EMULATOR_OLD_TARGET", "1", 1);
        std::_Exit(gpu::matrix_cores_in_use() ? 1 : 0);
      },
      testing::ExitedWithCode(0), "older target.*add sm_90 to QKERN_GPU_ARCHITECTURES");
}

void expect_cpu_quantization(const std::vector<float>& values, std::size_t offset = 0) {
  SCOPED_TRACE(testing::Message() << values.size() << " values at offset " << offset);
  std::vector<std::uint8_t> packed((values.size() + 1) / 2, 0xaa);
  std::vector<float> restored(values.size(), NAN);
  const OnDevice device_packed(packed, offset);
  const OnDevice device_restored(restored, offset);
  const float scale = quantize_f32_to_int4(values, packed);
  dequantize_int4_to_f32(packed, scale, values.size(), restored);

  EXPECT_EQ(gpu::quantize_f32_to_int4(OnDevice(values, offset), device_packed), scale);
  EXPECT_TRUE(same_bits(device_packed.to_host(), packed));
  gpu::dequantize_int4_to_f32(device_packed, scale, values.size(), device_restored);
  EXPECT_TRUE(same_bits(device_restored.to_host(), restored));
}

using Quantize = GpuTest;

TEST_F(Quantize, IsBitIdenticalAtEveryLength) {
  for (const std::size_t count : {0U, 1U, 2U, 3U, 5U, 1023U, 1024U, 1030U, 70'001U}) {
    expect_cpu_quantization(random_.gaussians(count));
    expect_cpu_quantization(random_.gaussians(count, 1e6F), 1);
  }
}

TEST_F(Quantize, IsBitIdenticalAtTheEdgesOfTheFormat) {
  expect_cpu_quantization({7, 0.5F, -0.5F, 1.5F, -2.5F, 6.5F, 0.49999997F, -0.0F});
  expect_cpu_quantization({0, -0.0F, 0});
  expect_cpu_quantization({FLT_MAX, -FLT_MAX, 1, FLT_MAX / 2});
  for (float largest = FLT_TRUE_MIN; largest < 1e-36F; largest *= 3) {
    expect_cpu_quantization({largest, -largest / 2, largest / 3});
  }
  // The values nearest to each tie, where a fused product would round the other way.
  for (int trial = 0; trial < 20; ++trial) {
    std::vector<float> values{random_.uniform(1, 2)};
    for (int step = -7; step < 7; ++step) {
      const float tie = (static_cast<float>(step) + 0.5F) * values[0] / 7;
      values.insert(values.end(), {std::nextafter(tie, -9.0F), tie, std::nextafter(tie, 9.0F)});
    }
    expect_cpu_quantization(values);
  }
}

TEST_F(Quantize, DequantizesEveryNibbleAsTheCpuDoes) {
  std::vector<std::uint8_t> packed(256);
  for (std::size_t i = 0; i < packed.size(); ++i) packed[i] = static_cast<std::uint8_t>(i);
  for (const float scale : {0.3F, -0.3F, FLT_TRUE_MIN, FLT_MAX}) {
    std::vector<float> expected(512);
    dequantize_int4_to_f32(packed, scale, 512, expected);
    DeviceBuffer<float> out(512);
    gpu::dequantize_int4_to_f32(DeviceBuffer(packed), scale, 512, out);
    EXPECT_TRUE(same_bits(out.to_host(), expected)) << scale;
  }
}

TEST_F(Quantize, RefusesANonFiniteValueAndWritesNothing) {
  for (const float bad : {NAN, -INFINITY}) {
    std::vector<float> values = random_.gaussians(3000);
    values[2077] = bad;
    const std::vector<std::uint8_t> before(1500, 0x5a);
    DeviceBuffer packed(before);
    const DeviceBuffer input(values);
    EXPECT_TRUE(is_refused([&] { gpu::quantize_f32_to_int4(input, packed); }, {"values[2077]"}));
    DeviceBuffer<float> scale(1);
    gpu::quantize_f32_to_int4_async(input, packed, scale);
    EXPECT_TRUE(std::isnan(scale.to_host()[0]));
    EXPECT_EQ(packed.to_host(), before);
  }
}

template <class Weights>
class FloatActivations : public GpuTest {
 protected:
  struct Result {
    std::vector<float> actual;
    std::vector<double> expected;
  };

  // Rows differ in size, so that a scale taken from the wrong one shows.
  Weights random_weights(std::size_t rows, std::size_t cols) {
    std::vector<float> w = random_.gaussians(rows * cols);
    for (std::size_t i = 0; i < w.size(); ++i) w[i] *= static_cast<float>(1 + i / cols % 5);
    return Weights::from_f32(w, rows, cols);
  }

  Result multiply(const ProductCase& c, const std::vector<float>& a,
                  gpu::WeightArena* arena = nullptr) {
    const Weights host = random_weights(c.n, c.k);
    std::vector<float> dequantized(c.n * c.k);
    for (std::size_t row = 0; row < c.n; ++row) {
      host.dequantize_row(row, std::span(dequantized).subspan(row * c.k, c.k));
    }
    const gpu::DeviceWeights weights(host, arena);
    const OnDevice input(a, c.offset);
    const OnDevice out(std::vector<float>(c.m * c.n, NAN), c.offset);
    if constexpr (std::is_same_v<Weights, Int8Weights>) {
      gpu::int8_gemm(weights, input, -0.75F, c.m, out);
    } else if (c.m == 1) {
      gpu::int4_gemv(weights, input, -0.75F, out);
    } else {
      gpu::int4_gemm(weights, input, -0.75F, c.m, out);
    }
    if (c.m == 1) {
      EXPECT_EQ(gpu::last_kernel_name(), "panel_gemv<f32>");
    }
    return {out.to_host(), double_product(c, a, dequantized, -0.75)};
  }
};

using WeightClasses = testing::Types<Int8Weights, Int4Weights, BlockInt4Weights>;
TYPED_TEST_SUITE(FloatActivations, WeightClasses, testing::internal::DefaultNameGenerator);

TYPED_TEST(FloatActivations, MatchDoublePrecisionOnEveryShape) {
  for (ProductCase c : kProductCases) {
    if (std::is_same_v<TypeParam, BlockInt4Weights>) c.k = (c.k + 31) / 32 * 32;
    const auto result = this->multiply(c, this->random_.gaussians(c.m * c.k));
    EXPECT_LE(relative_l2_error(result.actual, result.expected), 1e-5) << c;
  }
}

TYPED_TEST(FloatActivations, KeepANonFiniteValueInItsOwnRow) {
  for (const std::size_t m : {3U, 7U}) {
    std::vector<float> a = this->random_.gaussians(m * 64);
    a[64 + 9] = INFINITY;
    const std::vector<float> out = this->multiply({m, 10, 64}, a).actual;
    for (std::size_t i = 0; i < out.size(); ++i) EXPECT_EQ(std::isfinite(out[i]), i / 10 != 1) << i;
  }
}

TYPED_TEST(FloatActivations, TakeTheirWeightsFromAnArena) {
  gpu::WeightArena arena(gpu::DeviceWeights<TypeParam>::bytes_needed(21, 96));
  const std::vector<float> a = this->random_.gaussians(96);
  const auto result = this->multiply({1, 21, 96}, a, &arena);
  EXPECT_LE(relative_l2_error(result.actual, result.expected), 1e-5);
  EXPECT_EQ(arena.remaining(), 0U);
  EXPECT_THROW(this->multiply({1, 21, 96}, a, &arena), std::bad_alloc);
}

}  // namespace
}  // namespace qkern::test
