// Packed int4 weights with a scale for each row.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <span>

#include "qkern/detail/packed_matrix.hpp"
#include "qkern/options.hpp"

namespace qkern {

/// Each row is quantize_f32_to_int4's result for it.
/// Also has rows(), cols(), dequantize_row(), row_scale(), memory_bytes() and bytes_needed().
class Int4Weights : public detail::RowScaledMatrix<detail::RowInt4> {
 public:
  QKERN_MEMBER Int4Weights() = default;
  QKERN_COPYABLE(Int4Weights);

  [[nodiscard]] QKERN_MEMBER static Int4Weights from_f32(
      std::span<const float> w, std::size_t rows, std::size_t cols, Options options = {},
      std::pmr::memory_resource* resource = nullptr) {
    return quantize<Int4Weights>(detail::Checks("Int4Weights::from_f32"), w, rows, cols, options,
                                 resource);
  }

  /// Writes one row's (cols() + 1) / 2 bytes, as quantize_f32_to_int4 does.
  QKERN_MEMBER void copy_row(std::size_t row, std::span<std::uint8_t> out) const {
    std::uint8_t* packed =
        row_output("Int4Weights::copy_row", row, out, detail::divide_up(cols(), 2));
    detail::for_each_block(
        panels(), row, [packed](std::size_t col, const std::int8_t* values, std::size_t count) {
          for (std::size_t i = 0; i < count; i += 2) {
            packed[(col + i) / 2] = detail::reference::join_nibbles(values[i], values[i + 1]);
          }
        });
  }

 private:
  friend RowScaledMatrix;
  QKERN_MEMBER Int4Weights(std::size_t rows, std::size_t cols, std::pmr::memory_resource* resource)
      : RowScaledMatrix(rows, cols, resource) {}
};

}  // namespace qkern
