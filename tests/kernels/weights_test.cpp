// AnyWeights as objects: their size, where they live, and copying and moving them.
#include <algorithm>
#include <optional>

#include <qkern/arena.hpp>

#include "kernels/suite.hpp"

namespace qkern::test {
namespace {

size_t format_bytes(WeightClass format, size_t rows, size_t cols) {
  if (format == WeightClass::block_int4) return rows * cols / 32 * 18;
  return rows * (cols / (format == WeightClass::int4 ? 2 : 1) + sizeof(float));
}

TEST(WeightSize, IsWithinFivePercentOfTheFormatsAtModelShapes) {
  const std::pair<size_t, size_t> shapes[] = {{256, 256},   {512, 512},    {768, 768},
                                              {4096, 4096}, {4096, 11008}, {4864, 896}};
  for (const WeightClass format : kWeightClasses) {
    for (const auto& [rows, cols] : shapes) {
      const size_t least = format_bytes(format, rows, cols);
      const size_t needed = AnyWeights::bytes_needed(format, rows, cols);
      EXPECT_GE(needed, least) << format << ' ' << rows << 'x' << cols;
      EXPECT_LE(needed, least + least / 20) << format << ' ' << rows << 'x' << cols;
    }
  }
}

TEST_P(Tier, WeightsFitAnArenaOfBytesNeededWhateverItHeld) {
  Random random(1);
  for (const Product product : kProducts) {
    for (const Shape shape : {Shape{1, 1, 1}, {3, 17, 45}, {14, 65, 259}, {1, 64, 256}}) {
      const size_t m = shape.m, n = shape.n, k = cols_for(product.format, shape.k);
      SCOPED_TRACE(testing::Message() << product << ' ' << shape);
      const std::vector<float> w = random_matrix(n, k, random), a = random_matrix(m, k, random);
      const size_t needed = AnyWeights::bytes_needed(product.format, n, k);

      // Padding that relied on zeroed memory would now hold NaNs.
      WeightArena arena(2 * needed), new_owner(0);
      const span<int8_t> bytes = arena.alloc_i8(arena.capacity()).value();
      std::fill(bytes.begin(), bytes.end(), int8_t{-1});
      arena.reset();

      const AnyWeights on_heap = AnyWeights::from_f32(product.format, w, n, k, options());
      const AnyWeights first =
          AnyWeights::from_f32(product.format, w, n, k, options(), arena.resource());
      const AnyWeights second =
          AnyWeights::from_f32(product.format, w, n, k, options(), arena.resource());
      EXPECT_LE(first.memory_bytes(), needed);
      EXPECT_EQ(arena.offset(), 2 * first.memory_bytes());

      new_owner = std::move(arena);
      const std::vector<float> expected = multiply(on_heap, a, m, product.options(isa()));
      EXPECT_TRUE(same_bits(multiply(first, a, m, product.options(isa())), expected));
      EXPECT_TRUE(same_bits(multiply(second, a, m, product.options(isa())), expected));
    }
  }
}

TEST_P(Tier, ImportedWeightsCanLiveInAnArena) {
  Random random(2);
  const Int8Problem p = random_int8_problem({14, 19, 64}, random);
  const std::vector<std::byte> blocks = oracle::to_q4_0(random.gaussians(19 * 64));
  WeightArena arena(AnyWeights::bytes_needed(WeightClass::int8, 19, 64) +
                    AnyWeights::bytes_needed(WeightClass::block_int4, 19, 64));
  const AnyWeights int8 = AnyWeights::from_i8(p.b, p.b_scales, 19, 64, options(), arena.resource());
  const AnyWeights int4 = AnyWeights::from_q4_0(blocks, 19, 64, options(), arena.resource());
  EXPECT_EQ(arena.offset(), int8.memory_bytes() + int4.memory_bytes());

  std::vector<int32_t> out(14 * 19);
  int8.qgemm(p.a, p.a_scale, 14, p.bias, out, options());
  EXPECT_TRUE(same_bits(out, oracle::qgemm(p)));
  EXPECT_EQ(dequantized(int4), oracle::from_q4_0(blocks));
}

TEST_P(Tier, AnArenaIsUnchangedByWeightsThatAreRefused) {
  std::vector<float> w(64 * 64, 1.0f);
  for (const WeightClass format : kWeightClasses) {
    WeightArena small(1024);
    w.back() = 1.0f;
    EXPECT_THROW(AnyWeights::from_f32(format, w, 64, 64, options(), small.resource()),
                 std::bad_alloc);
    EXPECT_EQ(small.offset(), 0u) << format;

    WeightArena large(1 << 16);
    w.back() = kNan;
    EXPECT_THROW(AnyWeights::from_f32(format, w, 64, 64, options(), large.resource()),
                 std::invalid_argument);
    EXPECT_EQ(large.offset(), 0u) << format;
  }
}

TEST_P(Tier, CopiedAndMovedWeightsOutliveTheirSource) {
  Random random(3);
  const std::vector<float> w = random_matrix(19, 64, random), a = random_matrix(3, 64, random);
  for (const WeightClass format : kWeightClasses) {
    const auto make = [&](size_t rows) {
      return AnyWeights::from_f32(format, w, rows, 64, options());
    };
    const std::vector<float> expected = multiply(make(19), a, 3, {});

    std::vector<AnyWeights> results{make(19).copied(), make(19).moved(), make(1), make(1),
                                    make(19)};
    {
      AnyWeights source = make(19);
      results[2].copy_assign(source);
      results[3].move_assign(source);
      results[4].copy_assign(results[4]);
    }
    for (const AnyWeights& weights : results) {
      EXPECT_TRUE(same_bits(multiply(weights, a, 3, {}), expected)) << format;
    }
  }
}

}  // namespace
}  // namespace qkern::test
