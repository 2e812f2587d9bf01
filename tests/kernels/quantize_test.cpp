// Nibbles, the int4 quantizer, and the values that each class of weights stores.
#include <algorithm>
#include <cmath>

#include "kernels/suite.hpp"

namespace qkern::test {
namespace {

struct Quantized {
  float scale;
  std::vector<uint8_t> packed;
};

Quantized quantize(const std::vector<float>& values, Options options) {
  std::vector<uint8_t> packed((values.size() + 1) / 2, 0xff);
  const float scale = library::quantize_f32_to_int4(values, packed, options);
  return {scale, packed};
}

std::vector<float> round_trip(const std::vector<float>& values, Options options) {
  const Quantized quantized = quantize(values, options);
  std::vector<float> out(values.size(), kNan);
  library::dequantize_int4_to_f32(quantized.packed, quantized.scale, out.size(), out, options);
  return out;
}

bool all_finite(const std::vector<float>& values) {
  return std::all_of(values.begin(), values.end(), [](float v) { return std::isfinite(v); });
}

// Fills a few vectors and a tail with the pattern.
std::vector<float> repeated(const std::vector<float>& pattern, size_t count = 96 + 7) {
  std::vector<float> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = pattern[i % pattern.size()];
  return values;
}

// Rows that start with their largest value and go on with values at, or one float from, the
// boundaries between levels. Dividing, fusing or rounding otherwise changes some of them.
std::vector<float> values_near_ties(size_t rows, size_t cols, int levels, Random& random) {
  std::vector<float> values;
  for (size_t row = 0; row < rows; ++row) {
    const float step = row == 0 ? 1.0f : random.uniform(0.01f, 100.0f);
    values.push_back(step * static_cast<float>(levels));
    for (size_t col = 1; col < cols; ++col) {
      const float tie = step * (static_cast<float>(random.integer(-levels, levels - 1)) + 0.5f);
      values.push_back(std::nextafter(tie, tie * static_cast<float>(random.integer(0, 2))));
    }
  }
  return values;
}

std::vector<std::byte> exported(const AnyWeights& weights) {
  const size_t blocks = weights.rows() * weights.cols() / oracle::kBlockValues;
  const GuardedBuffer<std::byte> out(blocks * oracle::kBlockBytes, Placement::before_guard);
  weights.to_q4_0(out.span());
  return out.to_vector();
}

TEST(Nibbles, PackClampsAndPutsTheFirstValueHigh) {
  EXPECT_EQ(library::pack_int4(5, -3), 0x5d);
  for (int first = -128; first <= 127; ++first) {
    for (int second = -128; second <= 127; ++second) {
      const int8_t pair[] = {static_cast<int8_t>(first), static_cast<int8_t>(second)};
      ASSERT_EQ(library::pack_int4(pair[0], pair[1]), oracle::to_nibbles(pair)[0]);
    }
  }
}

TEST(Nibbles, UnpackInvertsPack) {
  for (int8_t first = -8; first <= 7; ++first) {
    for (int8_t second = -8; second <= 7; ++second) {
      ASSERT_EQ(library::unpack_int4(library::pack_int4(first, second)), std::pair(first, second));
    }
  }
}

TEST_P(Tier, QuantizeGivesTheKnownAnswers) {
  struct Case {
    int count;
    float scale;
    std::uint64_t hash;
  };
  for (const Case c : {Case{256, 0.182857141f, 0x2098989b70e60465},
                       {1024, 0.731428564f, 0x34d253017b876441},
                       {4096, 2.92571425f, 0xe8bd181de66c84c9}}) {
    std::vector<float> line;
    for (int i = -c.count / 2; i < c.count / 2; ++i) line.push_back(static_cast<float>(i) / 100);
    const Quantized quantized = quantize(line, options());
    EXPECT_EQ(quantized.scale, c.scale);
    EXPECT_EQ(fnv1a(std::as_bytes(span(quantized.packed))), c.hash) << c.count;
  }
}

TEST_P(Tier, QuantizeMultipliesByTheInverseScale) {
  // Dividing 11.5 by the scale would give 4.
  EXPECT_EQ(quantize({23.0f, 11.5f}, options()).packed, std::vector<uint8_t>{0x73});
  EXPECT_EQ(quantize(repeated({23.0f, 11.5f}, 128), options()).packed,
            std::vector<uint8_t>(64, 0x73));
}

TEST_P(Tier, QuantizeIsExactAtEveryLengthAndStaysInsideItsSpans) {
  Random random(1);
  for (size_t count = 0; count <= 200; ++count) {
    const std::vector<float> values = count % 3 == 1
                                          ? values_near_ties(2, count, 7, random)
                                          : random.gaussians(2 * count, random.uniform(0.1f, 9.0f));
    const std::vector<float> row(values.data() + count, values.data() + 2 * count);
    const oracle::QuantizedRow expected = oracle::quantize(row, 7);
    for (const Placement placement : kPlacements) {
      const GuardedBuffer in(row, placement);
      const GuardedBuffer<uint8_t> packed((count + 1) / 2, placement);
      ASSERT_EQ(library::quantize_f32_to_int4(in.span(), packed.span(), options()), expected.scale);
      ASSERT_TRUE(same_bits(packed.to_vector(), oracle::to_nibbles(expected.values))) << count;
      ASSERT_TRUE(packed.margins_intact()) << count;
    }
  }
}

TEST_P(Tier, DequantizeIsExactAtEveryLengthAndStaysInsideItsSpans) {
  Random random(2);
  for (size_t count = 0; count <= 140; ++count) {
    const std::vector<int8_t> levels = random.integers<int8_t>(count, -8, 7);
    const float scale = random.uniform(-3.0f, 3.0f);
    std::vector<float> expected(count);
    for (size_t i = 0; i < count; ++i) expected[i] = static_cast<float>(levels[i]) * scale;
    for (const Placement placement : kPlacements) {
      const GuardedBuffer packed(oracle::to_nibbles(levels), placement);
      const GuardedBuffer<float> out(count, placement);
      library::dequantize_int4_to_f32(packed.span(), scale, count, out.span(), options());
      ASSERT_TRUE(same_bits(out.to_vector(), expected)) << count;
      ASSERT_TRUE(out.margins_intact()) << count;
    }
  }
}

TEST_P(Tier, QuantizeGivesScaleOneWhenThereIsNoUsableScale) {
  for (const std::vector<float>& values :
       {std::vector<float>{}, repeated({0.0f, -0.0f}), std::vector{1e-39f, -1e-39f, 0.0f},
        repeated({1e-39f, -1e-39f, 0.0f}), repeated({1e-45f})}) {
    const Quantized quantized = quantize(values, options());
    EXPECT_EQ(quantized.scale, 1.0f);
    EXPECT_EQ(quantized.packed, std::vector<uint8_t>(quantized.packed.size(), 0));
    EXPECT_EQ(round_trip(values, options()), std::vector(values.size(), 0.0f));
  }
}

TEST_P(Tier, QuantizeIsExactAtEveryMagnitude) {
  Random random(3);
  for (int exponent = -149; exponent <= 127; ++exponent) {
    std::vector<float> values = random.uniforms(45, -1.0f, 1.0f);
    for (float& value : values) value = std::ldexp(value, exponent);
    const oracle::QuantizedRow expected = oracle::quantize(values, 7);
    const Quantized quantized = quantize(values, options());
    ASSERT_EQ(quantized.scale, expected.scale) << exponent;
    ASSERT_TRUE(same_bits(quantized.packed, oracle::to_nibbles(expected.values))) << exponent;
    ASSERT_EQ(dequantized(AnyWeights::from_f32(WeightClass::int8, values, 1, 45, options())),
              oracle::stored_weights(WeightClass::int8, values, 45))
        << exponent;
  }
}

TEST_P(Tier, TheLargestFloatsDequantizeToFiniteValues) {
  const std::vector<float> values = repeated({kFloatMax, -kFloatMax, 1.0f});
  EXPECT_TRUE(all_finite(round_trip(values, options())));
  for (const WeightClass format : {WeightClass::int4, WeightClass::int8}) {
    const AnyWeights weights = AnyWeights::from_f32(format, values, 1, values.size(), options());
    EXPECT_TRUE(all_finite(dequantized(weights))) << format;
    EXPECT_GT(dequantized(weights)[0], 0.999f * kFloatMax) << format;
  }
}

TEST_P(Tier, WeightsStoreTheirFormatsValuesAtEveryEdge) {
  Random random(4);
  for (const WeightClass format : kWeightClasses) {
    for (const size_t rows : {0u, 1u, 7u, 8u, 9u, 17u, 33u, 65u}) {
      for (const size_t size : {0u, 1u, 2u, 3u, 7u, 8u, 9u, 31u, 32u, 33u, 65u, 257u}) {
        const size_t cols = cols_for(format, size);
        const std::vector<float> w = random_matrix(rows, cols, random);
        const std::vector<float> expected = oracle::stored_weights(format, w, cols);
        for (const Placement placement : kPlacements) {
          SCOPED_TRACE(testing::Message() << format << ' ' << rows << 'x' << cols);
          const GuardedBuffer in(w, placement);
          const AnyWeights weights = AnyWeights::from_f32(format, in.span(), rows, cols, options());
          ASSERT_EQ(std::pair(weights.rows(), weights.cols()), std::pair(rows, cols));
          ASSERT_EQ(dequantized(weights), expected);

          const GuardedBuffer<float> out(cols, placement);
          if (rows != 0) weights.dequantize_row(rows - 1, out.span());
          ASSERT_TRUE(out.margins_intact());
        }
      }
    }
  }
}

TEST_P(Tier, EachRowOfPerRowWeightsIsTheQuantizersResult) {
  constexpr size_t kRows = 35, kCols = 203;
  Random random(5);
  for (const int levels : {7, 127}) {
    std::vector<float> w = values_near_ties(kRows, kCols, levels, random);
    std::fill_n(w.begin() + 2 * kCols, kCols, 0.0f);
    const AnyWeights weights = AnyWeights::from_f32(
        levels == 7 ? WeightClass::int4 : WeightClass::int8, w, kRows, kCols, options());
    for (size_t row = 0; row < kRows; ++row) {
      const auto expected = oracle::quantize(span(w).subspan(row * kCols, kCols), levels);
      ASSERT_EQ(weights.row_scale(row), expected.scale) << row;
      if (levels == 7) {
        const GuardedBuffer<uint8_t> out((kCols + 1) / 2, Placement::before_guard);
        weights.copy_row(row, out.span());
        ASSERT_TRUE(same_bits(out.to_vector(), oracle::to_nibbles(expected.values))) << row;
      } else {
        const GuardedBuffer<int8_t> out(kCols, Placement::before_guard);
        weights.copy_row(row, out.span());
        ASSERT_TRUE(same_bits(out.to_vector(), expected.values)) << row;
      }
    }
  }
}

TEST_P(Tier, Int8WeightsKeepTheValuesAndScalesTheyAreGiven) {
  Random random(6);
  const Int8Problem problem = random_int8_problem({0, 19, 301}, random);
  std::vector<float> expected(problem.b.size());
  for (size_t i = 0; i < expected.size(); ++i) {
    expected[i] = static_cast<float>(problem.b[i]) * problem.b_scales[i / 301];
  }
  EXPECT_EQ(dequantized(AnyWeights::from_i8(problem.b, problem.b_scales, 19, 301, options())),
            expected);
}

TEST_P(Tier, Q4_0HasGgufsLayout) {
  std::vector<float> block(32, 0.0f);
  block[0] = 3.0f;
  block[1] = 8.0f;  // the first of largest magnitude, so d is -1
  block[16] = -2.0f;
  block[17] = -8.0f;  // 16 would not fit a nibble
  std::vector<std::byte> expected(18, std::byte{0x88});
  expected[0] = std::byte{0x00};
  expected[1] = std::byte{0xbc};
  expected[2] = std::byte{0xa5};
  expected[3] = std::byte{0xf0};
  EXPECT_EQ(exported(AnyWeights::from_f32(WeightClass::block_int4, block, 1, 32, options())),
            expected);
  EXPECT_EQ(oracle::to_q4_0(block), expected);
}

TEST_P(Tier, Q4_0FromF32IsExact) {
  constexpr size_t kRows = 37, kCols = 320;
  Random random(7);
  std::vector<float> ties = values_near_ties(kRows * kCols / 32, 32, 8, random);
  std::vector<float> magnitudes;  // from f16's subnormals to its largest values
  std::vector<float> opposites;   // the sign of d depends on which extreme comes first
  for (size_t block = 0; block < kRows * kCols / 32; ++block) {
    const float limit = std::ldexp(0.99f, random.integer(-19, 19));
    for (size_t i = 0; i < 32; ++i) {
      magnitudes.push_back(random.uniform(-limit, limit));
      opposites.push_back(static_cast<float>(random.integer(-5, 5)));
    }
  }
  // A scale halfway between two f16 values goes to the even one.
  std::fill_n(ties.begin() + 32, 32, 8.0f * (1.0f + 0x1p-11f));
  std::fill_n(ties.begin() + 64, 32, 8.0f * (1.0f + 0x3p-11f));
  for (const std::vector<float>* w : {&ties, &magnitudes, &opposites}) {
    const AnyWeights weights =
        AnyWeights::from_f32(WeightClass::block_int4, *w, kRows, kCols, options());
    EXPECT_TRUE(same_bits(exported(weights), oracle::to_q4_0(*w)));
  }
}

TEST_P(Tier, Q4_0GivesZerosWhenItsScaleUnderflows) {
  for (const float tiny : {0.0f, 1e-45f, 1e-39f, 1e-20f, 2e-7f}) {
    const std::vector<float> w = repeated({tiny, -tiny / 2}, 64);
    EXPECT_EQ(dequantized(AnyWeights::from_f32(WeightClass::block_int4, w, 2, 32, options())),
              std::vector(64, 0.0f))
        << tiny;
  }
}

TEST_P(Tier, Q4_0RoundTripsByteForByte) {
  Random random(8);
  for (const size_t rows : {1u, 8u, 19u, 65u}) {
    constexpr size_t kCols = 160;
    std::vector<std::byte> blocks;
    for (size_t block = 0; block < rows * kCols / 32; ++block) {
      // Any finite scale, often a subnormal or a zero of either sign.
      const int magnitude = random.integer(0, block % 3 == 0 ? 1 : 0x7bff);
      const int scale = magnitude + 0x8000 * random.integer(0, 1);
      blocks.push_back(static_cast<std::byte>(scale % 256));
      blocks.push_back(static_cast<std::byte>(scale / 256));
      for (int j = 0; j < 16; ++j) blocks.push_back(static_cast<std::byte>(random.bits()));
    }
    for (const Placement placement : kPlacements) {
      const GuardedBuffer in(blocks, placement);
      const AnyWeights weights = AnyWeights::from_q4_0(in.span(), rows, kCols, options());
      ASSERT_TRUE(same_bits(exported(weights), blocks)) << rows;
      ASSERT_EQ(dequantized(weights), oracle::from_q4_0(blocks)) << rows;
    }
  }
}

}  // namespace
}  // namespace qkern::test
