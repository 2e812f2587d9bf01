// The exact int8 product, from plain and from packed weights.
#include <algorithm>
#include <cmath>

#include "kernels/suite.hpp"

namespace qkern::test {
namespace {

testing::AssertionResult both_forms_give(const std::vector<int32_t>& expected,
                                         const Int8Problem& problem, Options options) {
  testing::AssertionResult result = same_bits(qgemm_unpacked(problem, options), expected);
  if (!result) return result << " (nine arguments, " << problem.shape << ")";
  result = same_bits(qgemm_packed(problem, options), expected);
  if (!result) return result << " (packed, " << problem.shape << ")";
  return result;
}

testing::AssertionResult is_exact(const Int8Problem& problem, Options options) {
  return both_forms_give(oracle::qgemm(problem), problem, options);
}

Int8Problem constant_problem(Shape shape, int8_t a, int8_t b, float scale = 1.0f) {
  return {shape,
          std::vector<int8_t>(shape.m * shape.k, a),
          1.0f,
          std::vector<int8_t>(shape.n * shape.k, b),
          std::vector<float>(shape.n, scale),
          {}};
}

testing::AssertionResult every_output_is(int32_t value, const Int8Problem& problem,
                                         Options options) {
  return both_forms_give(std::vector(problem.shape.m * problem.shape.n, value), problem, options);
}

std::vector<int32_t> plain_qgemm(const Int8Problem& problem) {
  const auto [m, n, k] = problem.shape;
  std::vector<int32_t> out(m * n, -1);
  library::qgemm_i8(m, n, k, problem.a, problem.a_scale, problem.b, problem.b_scales, problem.bias,
                    out);
  return out;
}

// One row, a short tile and a tall one take different kernels.
constexpr size_t kRowCounts[] = {1, 3, 14};

TEST(PlainQgemm, IsExact) {
  Random random(1);
  for (const Shape shape : {Shape{1, 1, 1}, {3, 5, 0}, {0, 5, 3}, {7, 19, 300}, {2, 3, 140000}}) {
    const Int8Problem problem = random_int8_problem(shape, random);
    EXPECT_TRUE(same_bits(plain_qgemm(problem), oracle::qgemm(problem))) << shape;
  }
  EXPECT_EQ(plain_qgemm(constant_problem({1, 1, 131072}, -128, -128, 0.25f))[0], 1 << 29);
}

TEST_P(Tier, QgemmGivesTheKnownAnswers) {
  const std::pair<size_t, std::uint64_t> hashes[] = {
      {64, 0xc4ffc70ce4ff4325}, {128, 0x27697e4e3d602325}, {256, 0x518128c3370a2325}};
  for (const auto& [size, hash] : hashes) {
    Int8Problem problem = constant_problem({size, size, size}, 0, 0, 1.0f / 128);
    for (size_t i = 0; i < size * size; ++i) problem.a[i] = static_cast<int8_t>(i % 256 - 128);
    problem.b = problem.a;
    problem.a_scale = 1.0f / 128;
    const std::vector<int32_t> out = qgemm_unpacked(problem, options());
    EXPECT_EQ(fnv1a(std::as_bytes(span(out))), hash) << size;
    EXPECT_TRUE(same_bits(qgemm_packed(problem, options()), out)) << size;
  }
}

TEST_P(Tier, QgemmIsExactAtEveryEdgeAndStaysInsideItsSpans) {
  Random random(2);
  for (const Shape shape : edge_shapes()) {
    const auto [m, n, k] = shape;
    const Int8Problem problem = random_int8_problem(shape, random);
    const std::vector<int32_t> expected = oracle::qgemm(problem);
    for (const Placement placement : kPlacements) {
      const GuardedBuffer a(problem.a, placement), b(problem.b, placement);
      const GuardedBuffer scales(problem.b_scales, placement);
      const GuardedBuffer bias(problem.bias, placement);
      const GuardedBuffer<int32_t> out(m * n, placement), packed_out(m * n, placement);

      library::qgemm_i8_simd(m, n, k, a.span(), problem.a_scale, b.span(), scales.span(),
                             bias.span(), out.span(), options());
      ASSERT_TRUE(same_bits(out.to_vector(), expected)) << shape;
      AnyWeights::from_i8(b.span(), scales.span(), n, k, options())
          .qgemm(a.span(), problem.a_scale, m, bias.span(), packed_out.span(), options());
      ASSERT_TRUE(same_bits(packed_out.to_vector(), expected)) << shape;
      ASSERT_TRUE(out.margins_intact() && packed_out.margins_intact()) << shape;
    }
  }
}

TEST_P(Tier, QgemmIsExactOnRandomShapesAndScales) {
  Random random(3);
  for (int round = 0; round < 40; ++round) {
    const Shape shape{random.integer<size_t>(1, 70), random.integer<size_t>(1, 100),
                      random.integer<size_t>(1, 400)};
    Int8Problem problem = random_int8_problem(shape, random);
    problem.a_scale = std::ldexp(random.uniform(-1.0f, 1.0f), random.integer(-16, 16));
    if (round % 2 == 0) problem.bias.clear();
    ASSERT_TRUE(is_exact(problem, options())) << "round " << round;
  }
}

// The algorithms that save multiplications add operands first, which is where int16 could wrap.
TEST_P(Tier, QgemmIsExactOnLargeShapesOfExtremeValues) {
  Random random(4);
  for (const Shape shape : {Shape{70, 130, 1100}, {33, 67, 4100}, {260, 520, 1030}}) {
    Int8Problem problem = random_int8_problem(shape, random);
    for (std::vector<int8_t>* operand : {&problem.a, &problem.b}) {
      for (int8_t& value : *operand) {
        if (value % 8 != 0) value = value < 0 ? -128 : 127;
      }
    }
    EXPECT_TRUE(is_exact(problem, options()));
  }
}

TEST_P(Tier, QgemmDoesNotSaturate) {
  for (const size_t m : kRowCounts) {
    EXPECT_TRUE(every_output_is(4096, constant_problem({m, 9, 32}, -128, -1), options()));
    EXPECT_TRUE(every_output_is(4096, constant_problem({m, 9, 32}, -1, -128), options()));
    EXPECT_TRUE(every_output_is(1032256, constant_problem({m, 9, 64}, 127, 127), options()));
  }
  for (const Shape shape : {Shape{1, 17, 1100}, {70, 130, 1100}}) {
    for (const int8_t a : {int8_t{-128}, int8_t{127}}) {
      for (const int8_t b : {int8_t{-128}, int8_t{127}}) {
        EXPECT_TRUE(every_output_is(1100 * a * b, constant_problem(shape, a, b), options()));
      }
    }
  }
}

// Sums of an offset operand pass int32 from k = 65,536, and the dot product itself from 131,072.
TEST_P(Tier, QgemmSumsPastInt32) {
  for (const int32_t k : {66'000, 131'071, 131'072, 270'001}) {
    for (const size_t m : {1u, 7u}) {
      const Shape shape{m, 2, static_cast<size_t>(k)};
      const float scale = 1.0f / 128;
      EXPECT_TRUE(every_output_is(128 * k, constant_problem(shape, -128, -128, scale), options()));
      EXPECT_TRUE(every_output_is(-127 * k, constant_problem(shape, 127, -128, scale), options()));
    }
  }
  Random random(5);
  EXPECT_TRUE(is_exact(random_int8_problem({13, 17, 131'075}, random), options()));
}

TEST_P(Tier, QgemmRoundsHalvesAwayFromZero) {
  for (const size_t m : kRowCounts) {
    EXPECT_TRUE(every_output_is(1, constant_problem({m, 19, 1}, 1, 1, 0.5f), options()));
    EXPECT_TRUE(every_output_is(3, constant_problem({m, 19, 1}, 5, 1, 0.5f), options()));
    EXPECT_TRUE(every_output_is(-3, constant_problem({m, 19, 1}, -5, 1, 0.5f), options()));
    const float under_half = std::nextafter(0.5f, 0.0f);
    EXPECT_TRUE(every_output_is(0, constant_problem({m, 19, 1}, 1, 1, under_half), options()));

    // The bias is added after rounding: round(-2.5) + 10 is 7, where round(7.5) would be 8.
    Int8Problem biased = constant_problem({m, 19, 1}, -5, 1, 0.5f);
    biased.bias.assign(19, 10);
    EXPECT_TRUE(every_output_is(7, biased, options()));
  }
}

// The f32 under 1 that takes an odd `dot` to a half plus `units` times 2^-24.
float scale_near_a_tie(uint32_t dot, int32_t units) {
  uint32_t inverse = dot;  // modulo 2^32; each of Newton's steps doubles the bits that are right
  for (int step = 0; step < 4; ++step) inverse *= 2 - dot * inverse;
  const uint32_t fraction = static_cast<uint32_t>((1 << 23) + units) * inverse % (1U << 24);
  return std::ldexp(static_cast<float>(fraction), -24);
}

TEST_P(Tier, QgemmTellsATieFromItsClosestNeighbours) {
  for (const size_t k : {4093U, 4095U, 4097U, 32'767U}) {
    for (const int8_t a : {int8_t{127}, int8_t{-127}, int8_t{125}}) {
      Int8Problem problem = constant_problem({1, 16, k}, a, 127);
      const auto dot = static_cast<uint32_t>(k) * static_cast<uint32_t>(127 * std::abs(a));
      int32_t units = -8;
      for (float& scale : problem.b_scales) scale = scale_near_a_tie(dot, units++);
      EXPECT_TRUE(is_exact(problem, options())) << +a;
    }
  }
}

TEST_P(Tier, QgemmMultipliesScalesInF32AndTheDotProductInDouble) {
  for (const size_t m : kRowCounts) {
    // 1101 * 127 * 127 is odd and above 2^24, so no float holds it.
    Int8Problem problem = constant_problem({m, 19, 1101}, 127, 127);
    EXPECT_TRUE(every_output_is(17'758'029, problem, options()));
    problem.a_scale = 10.1f;
    problem.b_scales.assign(19, 9.7f);
    EXPECT_TRUE(is_exact(problem, options()));
  }
}

TEST_P(Tier, QgemmClampsAfterAddingTheBias) {
  struct Case {
    int8_t a;
    float scale;
    int32_t bias, expected;
  };
  const Case cases[] = {{1, kFloatMax, INT32_MIN, INT32_MAX},
                        {-1, kFloatMax, INT32_MAX, INT32_MIN},
                        {0, kFloatMax, 5, 5},
                        {1, 1.0f, INT32_MAX, INT32_MAX},
                        {-1, 1.0f, INT32_MIN, INT32_MIN},
                        {3, 0x1p30f, INT32_MIN, 1 << 30},
                        {-3, 0x1p30f, 1 << 30, INT32_MIN},
                        {1, 0x1p31f, -2, INT32_MAX - 1},
                        {127, 1e-42f, -7, -7}};
  for (const size_t m : kRowCounts) {
    for (const Case& c : cases) {
      Int8Problem problem = constant_problem({m, 19, 1}, c.a, 1, c.scale);
      problem.bias.assign(19, c.bias);
      EXPECT_TRUE(every_output_is(c.expected, problem, options())) << +c.a << " * " << c.scale;
    }
  }
}

TEST_P(Tier, QgemmAcceptsZeroSizes) {
  Random random(6);
  for (const Shape shape : {Shape{0, 0, 0}, {0, 9, 9}, {9, 0, 9}, {1, 19, 0}, {14, 19, 0}}) {
    Int8Problem problem = random_int8_problem(shape, random);
    EXPECT_TRUE(is_exact(problem, options()));
    problem.bias.clear();
    EXPECT_TRUE(every_output_is(0, problem, options()));
  }
}

TEST_P(Tier, QgemmIgnoresTheExcessOfLongerSpans) {
  Random random(7);
  Int8Problem problem = random_int8_problem({3, 5, 7}, random);
  std::vector<int32_t> expected = oracle::qgemm(problem);
  expected.resize(40, -1);
  problem.a.resize(100, 1);
  problem.b.resize(100, 1);
  problem.b_scales.resize(100, kNan);
  problem.bias.resize(100, 1);
  std::vector<int32_t> out(40, -1);
  library::qgemm_i8_simd(3, 5, 7, problem.a, problem.a_scale, problem.b, problem.b_scales,
                         problem.bias, out, options());
  EXPECT_TRUE(same_bits(out, expected));
}

}  // namespace
}  // namespace qkern::test
