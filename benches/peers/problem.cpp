#include "peers/problem.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace qkern::bench::versus {
namespace {

Buffer<Q4Block> random_blocks(std::size_t count) {
  const Buffer<std::int8_t> bytes = random_int8(count * sizeof(Q4Block), 2);
  Buffer<Q4Block> blocks(count);
  std::memcpy(blocks.data(), bytes.data(), bytes.size());
  // Keep each scale's random sign and fraction, and put its magnitude in [2^-7, 2^-6).
  for (Q4Block& block : blocks) {
    block.half_scale = static_cast<std::uint16_t>((block.half_scale & 0x83FF) | 0x2000);
  }
  return blocks;
}

}  // namespace

float Q4Block::scale() const {
  constexpr std::uint32_t kRebias = (127 - 15) << 23;
  const std::uint32_t bits = half_scale;
  return std::bit_cast<float>((bits & 0x8000) << 16 | (((bits & 0x7FFF) << 13) + kRebias));
}

Problem::Problem(Kernel kind, Shape shape) : Shape(shape), kernel(kind) {
  switch (kernel) {
    case Kernel::int8:
      a_i8 = random_int8(m * k, 1);
      w_i8 = random_int8(n * k, 2);
      break;
    case Kernel::int4:
    case Kernel::int4_f32:
      a_f32 = random_normal(m * k, 1);
      w_q4 = random_blocks(n * k / Q4Block::kValues);
      break;
    case Kernel::layer_norm:
      a_f32 = random_normal(m * n, 1);
      gamma = random_uniform(n, 2, 0.5F, 1.5F);
      beta = random_uniform(n, 3, -1, 1);
      break;
  }
}

void Problem::dequantize_q4_row(std::size_t row, std::span<float> values) const {
  const Q4Block* block = &w_q4[row * k / Q4Block::kValues];
  for (std::size_t first = 0; first < k; first += Q4Block::kValues, ++block) {
    const float scale = block->scale();
    for (std::size_t i = 0; i < Q4Block::kValues; ++i) {
      values[first + i] = static_cast<float>(block->nibble(i) - 8) * scale;
    }
  }
}

Buffer<std::uint8_t> offset_by_128(const Buffer<std::int8_t>& values) {
  Buffer<std::uint8_t> shifted(values.size());
  std::transform(values.begin(), values.end(), shifted.begin(),
                 [](std::int8_t value) { return static_cast<std::uint8_t>(value + 128); });
  return shifted;
}

}  // namespace qkern::bench::versus
