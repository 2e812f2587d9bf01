// Packed int4 weights with a scale for each row.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <span>

#include "qkern/fixed_weights.hpp"
#include "qkern/options.hpp"

namespace qkern {

/// Each row is quantize_f32_to_int4's result for it.
/// Also has rows(), cols(), dequantize_row(), row_scale(), memory_bytes() and bytes_needed().
class QKERN_VERSIONED Int4Weights : public detail::FixedWeights<Format::row_int4> {
 public:
  QKERN_MEMBER Int4Weights() = default;
  QKERN_COPYABLE(Int4Weights);

  /// Quantizes w[rows, cols] into memory from `resource`. Throws as Weights::from_f32 does.
  [[nodiscard]] QKERN_MEMBER static Int4Weights from_f32(
      std::span<const float> w, std::size_t rows, std::size_t cols, Options options = {},
      std::pmr::memory_resource* resource = nullptr) {
    return Int4Weights(
        detail::pack_floats(packing("Int4Weights::from_f32", rows, cols, options, resource), w));
  }

  /// Writes to `out` the (cols() + 1) / 2 bytes that quantize_f32_to_int4 gives for `row`. Throws
  /// as Weights::dequantize_row does.
  QKERN_MEMBER void copy_row(std::size_t row, std::span<std::uint8_t> out) const {
    copy_values("Int4Weights::copy_row", row, out, detail::divide_up(cols(), 2));
  }

 private:
  QKERN_MEMBER explicit Int4Weights(detail::PackedMatrix packed) noexcept
      : FixedWeights(std::move(packed)) {}
};

}  // namespace qkern
