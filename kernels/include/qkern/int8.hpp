// Packed int8 weights, and their product with f32 activations.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <span>

#include "qkern/fixed_weights.hpp"
#include "qkern/matmul.hpp"
#include "qkern/options.hpp"

namespace qkern {

/// int8 weights with one f32 scale a row.
/// Also has rows(), cols(), dequantize_row(), row_scale(), memory_bytes() and bytes_needed().
class QKERN_VERSIONED Int8Weights : public detail::FixedWeights<Format::row_int8> {
 public:
  QKERN_MEMBER Int8Weights() = default;
  QKERN_COPYABLE(Int8Weights);

  /// Quantizes w[rows, cols] into memory from `resource`; each row's scale is its largest magnitude
  /// over 127. Throws as Weights::from_f32 does.
  [[nodiscard]] QKERN_MEMBER static Int8Weights from_f32(
      std::span<const float> w, std::size_t rows, std::size_t cols, Options options = {},
      std::pmr::memory_resource* resource = nullptr) {
    return Int8Weights(
        detail::pack_floats(packing("Int8Weights::from_f32", rows, cols, options, resource), w));
  }

  /// Packs b[rows, cols], in which -128 is allowed, and a scale a row from `b_scales`, into memory
  /// from `resource`. Throws std::invalid_argument if either is short or a scale is not finite.
  [[nodiscard]] QKERN_MEMBER static Int8Weights from_i8(
      std::span<const std::int8_t> b, std::span<const float> b_scales, std::size_t rows,
      std::size_t cols, Options options = {}, std::pmr::memory_resource* resource = nullptr) {
    return Int8Weights(detail::pack_int8(
        packing("Int8Weights::from_i8", rows, cols, options, resource), b, b_scales));
  }

  /// Writes to `out` the cols() integers of `row`. Throws as Weights::dequantize_row does.
  QKERN_MEMBER void copy_row(std::size_t row, std::span<std::int8_t> out) const {
    copy_values("Int8Weights::copy_row", row, out, cols());
  }

 private:
  QKERN_MEMBER explicit Int8Weights(detail::PackedMatrix packed) noexcept
      : FixedWeights(std::move(packed)) {}
};

inline namespace QKERN_FLAGS {

/// out[m, rows] = a_scale * a[m, cols] * weights^T. Throws as matmul does.
inline void int8_gemm(const Int8Weights& weights, std::span<const float> a, float a_scale,
                      std::size_t m, std::span<float> out, Options options = {}) {
  detail::scaled_product({"int8_gemm", "a", "a_scale"}, weights, a, a_scale, m, out, options);
}

}  // namespace QKERN_FLAGS
}  // namespace qkern
