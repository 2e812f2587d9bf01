// Packed int4 weights in GGUF's Q4_0 format: 32 values share a signed f16 scale.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <span>

#include "qkern/fixed_weights.hpp"
#include "qkern/options.hpp"

namespace qkern {

/// `cols` is a multiple of 32.
/// Also has rows(), cols(), dequantize_row(), memory_bytes() and bytes_needed().
class QKERN_VERSIONED BlockInt4Weights : public detail::FixedWeights<Format::q4_0> {
 public:
  /// A Q4_0 block: a little-endian f16 scale, then 16 bytes. Byte j holds value j in its low nibble
  /// and value j + 16 in its high one, each plus 8.
  static constexpr std::size_t kQ4_0BlockBytes = 18;

  QKERN_MEMBER BlockInt4Weights() = default;
  QKERN_COPYABLE(BlockInt4Weights);

  /// Quantizes w[rows, cols] as GGUF's own Q4_0 quantizer would, into memory from `resource`.
  /// Throws as Weights::from_f32 does.
  [[nodiscard]] QKERN_MEMBER static BlockInt4Weights from_f32(
      std::span<const float> w, std::size_t rows, std::size_t cols, Options options = {},
      std::pmr::memory_resource* resource = nullptr) {
    return BlockInt4Weights(detail::pack_floats(
        packing("BlockInt4Weights::from_f32", rows, cols, options, resource), w));
  }

  /// Repacks `data`, rows * cols / 32 blocks as a GGUF file stores them, into memory from
  /// `resource`. Throws as Weights::from_bytes does.
  [[nodiscard]] QKERN_MEMBER static BlockInt4Weights from_q4_0(
      std::span<const std::byte> data, std::size_t rows, std::size_t cols, Options options = {},
      std::pmr::memory_resource* resource = nullptr) {
    return BlockInt4Weights(detail::pack_bytes(
        packing("BlockInt4Weights::from_q4_0", rows, cols, options, resource), data));
  }

  /// Writes from_q4_0's input to `out`, byte for byte. Throws as Weights::to_bytes does.
  QKERN_MEMBER void to_q4_0(std::span<std::byte> out) const {
    weights_.packed_write("BlockInt4Weights::to_q4_0", out);
  }

 private:
  QKERN_MEMBER explicit BlockInt4Weights(detail::PackedMatrix packed) noexcept
      : FixedWeights(std::move(packed)) {}
};

}  // namespace qkern
