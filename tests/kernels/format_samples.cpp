#include "kernels/format_samples.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace qkern::test {
namespace {

std::vector<std::byte> random_bits(size_t count, Random& random) {
  std::vector<std::byte> bytes(count);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random.bits());
  return bytes;
}

bool is_moderate(Format format, span<const std::byte> block) {
  try {
    float largest = 0;
    for (const float value :
         dequantized(Weights::from_bytes(format, block, 1, block_depth(format)))) {
      largest = std::max(largest, std::fabs(value));
    }
    return largest > 0.1f && largest < 100;
  } catch (const std::invalid_argument&) {
    return false;
  }
}

const std::vector<std::vector<std::byte>>& moderate_blocks(Format format) {
  static std::map<Format, std::vector<std::vector<std::byte>>> made;
  auto& blocks = made[format];
  for (Random random(1); blocks.size() < 61;) blocks.push_back(moderate_block(format, random));
  return blocks;
}

}  // namespace

std::vector<std::byte> moderate_block(Format format, Random& random) {
  while (true) {
    auto block = random_bits(file_bytes(format, 1, block_depth(format)), random);
    if (is_moderate(format, block)) return block;
  }
}

bool has_row_scales(Format format) {
  return file_bytes(format, 1, 0) != 0;
}

size_t cols_for(Format format, size_t cols) {
  return (cols + block_depth(format) - 1) / block_depth(format) * block_depth(format);
}

std::vector<std::byte> random_bytes(Format format, size_t rows, size_t cols, Random& random) {
  std::vector<std::byte> bytes;
  const auto append = [&](span<const std::byte> more) {
    bytes.insert(bytes.end(), more.begin(), more.end());
  };
  if (has_row_scales(format)) {
    for (size_t row = 0; row < rows; ++row) {
      append(std::as_bytes(span<const float>(random.uniforms(1, 0.01f, 2.0f))));
      append(random_bits(file_bytes(format, 1, cols) - sizeof(float), random));
      if (format == Format::row_int4 && cols % 2 != 0) bytes.back() &= std::byte{0xf0};
    }
    return bytes;
  }
  const auto& blocks = moderate_blocks(format);
  for (size_t i = 0; i < rows * cols / block_depth(format); ++i) {
    append(blocks[random.bits() % blocks.size()]);
  }
  return bytes;
}

Weights random_weights(Format format, size_t rows, size_t cols, Random& random) {
  return Weights::from_bytes(format, random_bytes(format, rows, cols, random), rows, cols);
}

std::vector<float> dequantized(const Weights& weights) {
  std::vector<float> values(weights.rows() * weights.cols(), kNan);
  for (size_t row = 0; row < weights.rows(); ++row) {
    weights.dequantize_row(row, span(values).subspan(row * weights.cols(), weights.cols()));
  }
  return values;
}

std::vector<std::byte> bytes_of(const Weights& weights) {
  std::vector bytes(file_bytes(weights.format(), weights.rows(), weights.cols()), std::byte{0x5a});
  weights.to_bytes(bytes);
  return bytes;
}

std::vector<float> multiply(const Weights& weights, span<const float> a, size_t m,
                            Options options) {
  std::vector<float> out(m * weights.rows(), kNan);
  matmul(weights, a, m, out, {}, options);
  return out;
}

}  // namespace qkern::test
