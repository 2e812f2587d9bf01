// Each format's values and quantizer against ggml's own.
#include <gtest/gtest.h>

#include <cmath>
#include <cstring>

#include <qkern/weights.hpp>

#include "ggml.h"
#include "support/measures.hpp"
#include "support/weight_sweep.hpp"

namespace qkern::test {
namespace {

template <class Check>
void for_each_shared_type(const Check& check) {
  int count = 0;
  for (std::uint32_t number = 1; number < GGML_TYPE_COUNT; ++number) {
    const std::optional<Format> format = format_of_gguf_type(number);
    if (!format) continue;
    SCOPED_TRACE(format_name(*format));
    check(*format, static_cast<ggml_type>(number));
    ++count;
  }
  EXPECT_EQ(count, all_formats.size() - 3);  // f32 and the row formats
}

std::vector<float> values_in_ggml(ggml_type type, const std::vector<std::byte>& bytes,
                                  std::size_t count) {
  std::vector<float> values(count);
  ggml_get_type_traits(type)->to_float(bytes.data(), values.data(),
                                       static_cast<std::int64_t>(count));
  return values;
}

std::vector<float> values_of(const Weights& row) {
  std::vector<float> values(row.cols());
  row.dequantize_row(0, values);
  return values;
}

TEST(Formats, RandomBlocksHaveGgmlsValues) {
  Random random(1);
  for_each_shared_type([&](Format format, ggml_type type) {
    const std::size_t depth = block_depth(format);
    int refused = 0;
    for (int trial = 0; trial < 4000; ++trial) {
      std::vector<std::byte> bytes(file_bytes(format, 1, depth));
      for (std::byte& byte : bytes) byte = static_cast<std::byte>(random.bits());
      try {
        const Weights weights = Weights::from_bytes(format, bytes, 1, depth);
        ASSERT_EQ(values_of(weights), values_in_ggml(type, bytes, depth));
        std::vector<std::byte> back(bytes.size());
        weights.to_bytes(back);
        ASSERT_EQ(back, bytes);
      } catch (const std::invalid_argument&) {
        ++refused;
      }
    }
    EXPECT_LT(refused, 320);  // Two f16 scales are not both finite once in 16.
  });
}

TEST(Formats, QuantizersLoseAtMostATenthMoreThanGgmls) {
  constexpr std::size_t kCount = 2048;
  const std::vector<float> equal_importance(kCount, 1.0f);
  for_each_shared_type([&](Format format, ggml_type type) {
    Random random(2);
    for (const Bell& bell : weight_sweep(2.7f)) {
      const std::vector<float> w = bell.draw(kCount, random);
      std::vector<std::byte> bytes(file_bytes(format, 1, kCount));
      ggml_quantize_chunk(type, w.data(), bytes.data(), 0, 1, kCount,
                          ggml_quantize_requires_imatrix(type) ? equal_importance.data() : nullptr);
      const std::vector<double> exact(w.begin(), w.end());
      const double theirs = relative_l2_error(values_in_ggml(type, bytes, kCount), exact);
      EXPECT_LE(relative_l2_error(values_of(Weights::from_f32(format, w, 1, kCount)), exact),
                std::fmin(1.1 * theirs, 1))
          << "mean " << bell.mean << ", deviation " << bell.deviation;
    }
  });
}

}  // namespace
}  // namespace qkern::test
