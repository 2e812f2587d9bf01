// Packed int4 weights in GGUF's Q4_0 format: 32 values share a signed f16 scale.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <span>

#include "qkern/detail/packed_matrix.hpp"
#include "qkern/options.hpp"

namespace qkern {

/// `cols` is a multiple of 32.
/// Also has rows(), cols(), dequantize_row(), memory_bytes() and bytes_needed().
class BlockInt4Weights : public detail::PackedMatrix<detail::BlockInt4> {
 public:
  /// A Q4_0 block: a little-endian f16 scale, then 16 bytes. Byte j holds value j in its low nibble
  /// and value j + 16 in its high one, each plus 8.
  static constexpr std::size_t kQ4_0BlockBytes = 18;

  QKERN_MEMBER BlockInt4Weights() = default;
  QKERN_COPYABLE(BlockInt4Weights);

  /// Gives the bytes that GGUF's own Q4_0 quantizer would.
  [[nodiscard]] QKERN_MEMBER static BlockInt4Weights from_f32(
      std::span<const float> w, std::size_t rows, std::size_t cols, Options options = {},
      std::pmr::memory_resource* resource = nullptr) {
    const detail::Checks check("BlockInt4Weights::from_f32");
    options = check.options(options);
    w = check.at_least("w", w, count_blocks(check, rows, cols) * kValues);
    if (!fits(detail::quantize_kernels(options.isa).largest_magnitude(w.data(), w.size()))) {
      check.all_finite("w", w);
      std::size_t i = 0;
      while (fits(w[i])) ++i;
      detail::fail_in(check.function(),
                      "w[%zu] is %g, whose block's scale overflows f16; expected a magnitude below "
                      "524160",
                      i, static_cast<double>(w[i]));
    }
    return pack(rows, cols, options, resource, [&](std::size_t block, std::int8_t* values) {
      return detail::reference::to_q4_0_block(w.data() + block * kValues, values);
    });
  }

  /// Repacks rows * cols / 32 blocks, as a GGUF file stores them.
  [[nodiscard]] QKERN_MEMBER static BlockInt4Weights from_q4_0(
      std::span<const std::byte> data, std::size_t rows, std::size_t cols, Options options = {},
      std::pmr::memory_resource* resource = nullptr) {
    const detail::Checks check("BlockInt4Weights::from_q4_0");
    options = check.options(options);
    const std::size_t blocks = count_blocks(check, rows, cols);
    data = check.at_least("data", data, blocks * kQ4_0BlockBytes);
    const auto scale_of = [&](std::size_t block) {
      return detail::read_unaligned<std::uint16_t>(&data[block * kQ4_0BlockBytes]);
    };
    for (std::size_t block = 0; block < blocks; ++block) {
      if (!detail::is_finite_half(scale_of(block))) {
        detail::fail_in(check.function(),
                        "data has the f16 scale 0x%04x in block %zu, expected a finite scale",
                        scale_of(block), block);
      }
    }
    return pack(rows, cols, options, resource, [&](std::size_t block, std::int8_t* values) {
      for (std::size_t j = 0; j < kValues / 2; ++j) {
        const int pair = std::to_integer<int>(data[block * kQ4_0BlockBytes + 2 + j]);
        values[j] = static_cast<std::int8_t>((pair & 15) - 8);
        values[j + kValues / 2] = static_cast<std::int8_t>((pair >> 4) - 8);
      }
      return scale_of(block);
    });
  }

  /// Writes rows() * cols() / 32 blocks: from_q4_0's input, byte for byte.
  QKERN_MEMBER void to_q4_0(std::span<std::byte> out) const {
    const detail::Checks check("BlockInt4Weights::to_q4_0");
    std::byte* block =
        check.at_least("out", out, rows() * cols() / kValues * kQ4_0BlockBytes).data();
    const Panels packed = panels();
    for (std::size_t row = 0; row < rows(); ++row) {
      detail::for_each_block(packed, row, [&](std::size_t col, const std::int8_t* values, auto) {
        std::memcpy(block, packed.block_scale(row, col), 2);
        for (std::size_t j = 0; j < kValues / 2; ++j) {
          block[2 + j] =
              static_cast<std::byte>((values[j] + 8) | (values[j + kValues / 2] + 8) << 4);
        }
        block += kQ4_0BlockBytes;
      });
    }
  }

 private:
  using Panels = detail::Panels<detail::BlockInt4>;
  static constexpr std::size_t kValues = detail::kBlockDepth;

  QKERN_MEMBER BlockInt4Weights(std::size_t rows, std::size_t cols,
                                std::pmr::memory_resource* resource)
      : PackedMatrix(rows, cols, resource) {}

  /// Whether a block with this extreme value has a finite f16 scale.
  QKERN_MEMBER static bool fits(float value) noexcept {
    return detail::is_finite(value) && detail::is_finite_half(detail::float_to_half(value / 8));
  }

  QKERN_MEMBER static std::size_t count_blocks(const detail::Checks& check, std::size_t rows,
                                               std::size_t cols) {
    if (cols % kValues != 0) {
      detail::fail_in(check.function(), "cols is %zu, expected a multiple of 32", cols);
    }
    return check.product("rows * cols", rows, cols) / kValues;
  }

  /// `read_block(index, values)` gives a block's 32 values and returns its f16 scale.
  template <class ReadBlock>
  QKERN_MEMBER static BlockInt4Weights pack(std::size_t rows, std::size_t cols,
                                            const Options& options,
                                            std::pmr::memory_resource* resource,
                                            const ReadBlock& read_block) {
    BlockInt4Weights weights(rows, cols, resource);
    weights.fill(options, [&](const Panels& panels, std::size_t row) {
      for (std::size_t col = 0; col < cols; col += kValues) {
        std::int8_t values[kValues];
        const std::uint16_t scale = read_block((row * cols + col) / kValues, values);
        detail::write_unaligned(panels.block_scale(row, col), scale);
        detail::pack_block<detail::BlockInt4>(values, panels.word(row, col));
      }
    });
    return weights;
  }
};

}  // namespace qkern
