// Packed int8 weights, and their product with f32 activations.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <span>

#include "qkern/detail/float_product.hpp"
#include "qkern/detail/packed_matrix.hpp"
#include "qkern/options.hpp"

namespace qkern {

/// int8 weights with one f32 scale a row.
/// Also has rows(), cols(), dequantize_row(), row_scale(), memory_bytes() and bytes_needed().
class Int8Weights : public detail::RowScaledMatrix<detail::RowInt8> {
 public:
  QKERN_MEMBER Int8Weights() = default;
  QKERN_COPYABLE(Int8Weights);

  /// Each row's scale is its largest magnitude over 127.
  [[nodiscard]] QKERN_MEMBER static Int8Weights from_f32(
      std::span<const float> w, std::size_t rows, std::size_t cols, Options options = {},
      std::pmr::memory_resource* resource = nullptr) {
    return quantize<Int8Weights>(detail::Checks("Int8Weights::from_f32"), w, rows, cols, options,
                                 resource);
  }

  /// Packs values that are already quantized; -128 is allowed.
  [[nodiscard]] QKERN_MEMBER static Int8Weights from_i8(
      std::span<const std::int8_t> b, std::span<const float> b_scales, std::size_t rows,
      std::size_t cols, Options options = {}, std::pmr::memory_resource* resource = nullptr) {
    const detail::Checks check("Int8Weights::from_i8");
    options = check.options(options);
    b = check.at_least("b", b, check.product("rows * cols", rows, cols));
    check.all_finite("b_scales", check.at_least("b_scales", b_scales, rows));

    Int8Weights weights(rows, cols, resource);
    weights.fill(options, [&](const detail::Panels<detail::RowInt8>& panels, std::size_t row) {
      detail::pack_values(b.data() + row * cols, cols, panels, row, 0);
      return b_scales[row];
    });
    return weights;
  }

  /// Writes one row's cols() integer values.
  QKERN_MEMBER void copy_row(std::size_t row, std::span<std::int8_t> out) const {
    detail::unpack_row(panels(), row, row_output("Int8Weights::copy_row", row, out, cols()));
  }

 private:
  friend RowScaledMatrix;
  QKERN_MEMBER Int8Weights(std::size_t rows, std::size_t cols, std::pmr::memory_resource* resource)
      : RowScaledMatrix(rows, cols, resource) {}
};

inline namespace QKERN_FLAGS {

/// out[m, rows] = a_scale * a[m, cols] * weights^T.
inline void int8_gemm(const Int8Weights& weights, std::span<const float> a, float a_scale,
                      std::size_t m, std::span<float> out, Options options = {}) {
  detail::float_product({"int8_gemm"}, weights, a, a_scale, m, out, options);
}

}  // namespace QKERN_FLAGS
}  // namespace qkern
