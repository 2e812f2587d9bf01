#include <qkern/gpu/weights.hpp>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include <qkern/int4.hpp>
#include <qkern/int8.hpp>

#include "host/arguments.hpp"
#include "kernels/problems.hpp"

namespace qkern::gpu {
namespace {

using kernels::kChunkBytes;
using kernels::kInt4PerChunk;

// One block of memory: the values, and the scales from the next 64-byte boundary on.
struct Layout {
  std::size_t row_bytes;
  std::size_t value_bytes;
  std::size_t scale_bytes;

  std::size_t scales_offset() const { return WeightArena::aligned_size(value_bytes); }
  std::size_t total_bytes() const {
    return scales_offset() + WeightArena::aligned_size(scale_bytes);
  }
};

template <class HostWeights>
Layout layout_of(std::size_t rows, std::size_t cols) {
  constexpr bool kBlockScales = std::is_same_v<HostWeights, qkern::BlockInt4Weights>;
  constexpr std::size_t kPerChunk =
      std::is_same_v<HostWeights, qkern::Int8Weights> ? kChunkBytes : kInt4PerChunk;
  const std::size_t chunks = cols / kPerChunk + (cols % kPerChunk != 0);
  // A bound on the total, which leaves none of the sums below able to overflow.
  const Arguments check("gpu::DeviceWeights");
  static_cast<void>(check.product("the weights", check.product("the weights", rows, chunks + 1),
                                  2 * kChunkBytes));
  return {.row_bytes = chunks * kChunkBytes,
          .value_bytes = rows * chunks * kChunkBytes,
          .scale_bytes = rows * (kBlockScales ? chunks * sizeof(Half) : sizeof(float))};
}

// The weights on the host, as they will lie on the device.
struct Image {
  explicit Image(const Layout& shape) : layout(shape), bytes(shape.total_bytes()) {}

  std::uint8_t* row(std::size_t index) { return bytes.data() + index * layout.row_bytes; }

  template <class Scale>
  void set_scale(std::size_t index, Scale stored, float value) {
    std::memcpy(&bytes[layout.scales_offset() + index * sizeof stored], &stored, sizeof stored);
    largest_scale = std::max(largest_scale, std::fabs(value));
  }

  Layout layout;
  std::vector<std::uint8_t> bytes;
  float largest_scale = 0;
};

void fill(Image& image, const qkern::Int8Weights& weights) {
  for (std::size_t row = 0; row < weights.rows(); ++row) {
    weights.copy_row(row, {reinterpret_cast<std::int8_t*>(image.row(row)), weights.cols()});
    image.set_scale(row, weights.row_scale(row), weights.row_scale(row));
  }
}

void fill(Image& image, const qkern::Int4Weights& weights) {
  std::vector<std::uint8_t> packed(image.layout.row_bytes);
  const auto offset_nibble = [&](std::size_t col) {
    return (packed[col / 2] >> (col % 2 == 0 ? 4 : 0) & 0xf) ^ 8;
  };
  for (std::size_t row = 0; row < weights.rows(); ++row) {
    weights.copy_row(row, packed);
    for (std::size_t byte = 0; byte < packed.size(); ++byte) {
      const std::size_t col = byte / kChunkBytes * kInt4PerChunk + byte % kChunkBytes;
      image.row(row)[byte] =
          static_cast<std::uint8_t>(offset_nibble(col) | offset_nibble(col + 16) << 4);
    }
    image.set_scale(row, weights.row_scale(row), weights.row_scale(row));
  }
}

// Q4_0's 18-byte blocks are split, so that each one's nibbles are one aligned load.
void fill(Image& image, const qkern::BlockInt4Weights& weights) {
  struct Block {
    Half scale;
    std::uint8_t nibbles[kChunkBytes];
  };
  static_assert(sizeof(Block) == 18);
  std::vector<Block> blocks(image.layout.value_bytes / kChunkBytes);
  weights.to_q4_0(std::as_writable_bytes(std::span(blocks)));
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    std::memcpy(&image.bytes[i * kChunkBytes], blocks[i].nibbles, kChunkBytes);
    image.set_scale(i, blocks[i].scale, to_float(blocks[i].scale));
  }
}

}  // namespace

template <class HostWeights>
std::size_t DeviceWeights<HostWeights>::bytes_needed(std::size_t rows, std::size_t cols) {
  return layout_of<HostWeights>(rows, cols).total_bytes();
}

template <class HostWeights>
DeviceWeights<HostWeights>::DeviceWeights(const HostWeights& weights, WeightArena* arena)
    : rows_(weights.rows()), cols_(weights.cols()) {
  Image image(layout_of<HostWeights>(rows_, cols_));
  fill(image, weights);

  const auto bytes = std::as_bytes(std::span(image.bytes));
  storage_ = {bytes.size(), arena};
  upload(bytes, storage_.bytes);
  values_ = storage_.bytes.subspan(0, image.layout.value_bytes);
  scales_ = storage_.bytes.subspan(image.layout.scales_offset(), image.layout.scale_bytes);
  largest_scale_ = image.largest_scale;
}

template class DeviceWeights<qkern::Int8Weights>;
template class DeviceWeights<qkern::Int4Weights>;
template class DeviceWeights<qkern::BlockInt4Weights>;

}  // namespace qkern::gpu
