// What Int8Weights, Int4Weights and BlockInt4Weights share: each is Weights in one format.
#pragma once

#include <cstddef>
#include <memory_resource>
#include <span>
#include <utility>

#include "qkern/format/rows.hpp"
#include "qkern/weights.hpp"

namespace qkern::detail::inline QKERN_RELEASE {

template <Format kFormat>
class FixedWeights {
 public:
  QKERN_COPYABLE(FixedWeights);

  /// So that matmul takes it.
  QKERN_MEMBER operator const Weights&() const noexcept { return weights_; }

  /// These five are those of Weights, and throw as they do.
  [[nodiscard]] QKERN_MEMBER size_t rows() const noexcept { return weights_.rows(); }
  [[nodiscard]] QKERN_MEMBER size_t cols() const noexcept { return weights_.cols(); }
  [[nodiscard]] QKERN_MEMBER size_t memory_bytes() const noexcept {
    return weights_.memory_bytes();
  }

  [[nodiscard]] QKERN_MEMBER static size_t bytes_needed(size_t rows, size_t cols) {
    return PackedMatrix::bytes_needed(kFormatInfos[static_cast<size_t>(kFormat)], rows, cols);
  }

  QKERN_MEMBER void dequantize_row(size_t row, std::span<float> out) const {
    weights_.dequantize_row(row, out);
  }

  /// What the integers of `row` are multiplied by. Throws std::invalid_argument if there is no such
  /// row.
  [[nodiscard]] QKERN_MEMBER float row_scale(size_t row) const requires(kFormat != Format::q4_0) {
    Checks("row_scale").row_in_range(row, rows());
    return weights_.packed().panels().scales[row];
  }

 protected:
  QKERN_MEMBER FixedWeights() = default;
  QKERN_MEMBER explicit FixedWeights(PackedMatrix packed) noexcept : weights_(std::move(packed)) {}

  QKERN_MEMBER static Packing packing(const char* function, size_t rows, size_t cols,
                                      const Options& options, std::pmr::memory_resource* resource) {
    return {function, format_table<kFormat>(), rows, cols, options, resource};
  }

  /// Writes a row's `count` bytes of values.
  template <class Byte>
  QKERN_MEMBER void copy_values(const char* function, size_t row, std::span<Byte> out,
                                size_t count) const {
    const Checks check(function);
    check.row_in_range(row, rows());
    RowCodec<typename Described<kFormat>::Type>::unpack_values(
        weights_.packed().panels(), row,
        std::as_writable_bytes(check.at_least("out", out, count)).data());
  }

  Weights weights_;
};

}  // namespace qkern::detail::inline QKERN_RELEASE
