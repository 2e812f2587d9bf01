// The storage that the three weight classes share.
#pragma once

#include <algorithm>
#include <memory_resource>
#include <span>
#include <utility>

#include "qkern/detail/buffer.hpp"
#include "qkern/detail/checks.hpp"
#include "qkern/detail/packing.hpp"
#include "qkern/detail/parallel.hpp"
#include "qkern/detail/tables.hpp"
#include "qkern/reference/float_product.hpp"

namespace qkern::detail {
inline namespace QKERN_FLAGS {

/// Fills `panels`, padding included, through `pack_row(row)`, which packs one row's values.
/// With `compute_terms`, also fills their pair `terms`.
template <class Format, class PackRow>
void pack_panels(const Panels<Format>& panels, PairTerms compute_terms, uint32_t* terms,
                 int requested_threads, const PackRow& pack_row) {
  constexpr size_t kValuesPerThread = size_t{1} << 19;
  const size_t threads =
      threads_for(requested_threads, panels.rows * panels.cols / kValuesPerThread);
  parallel_for(divide_up(panels.rows, kPanelRows), threads, [&](size_t panel, size_t) {
    const size_t first = panel * kPanelRows;
    for (size_t row = first; row < first + kPanelRows; ++row) {
      if (row < panels.rows) {
        pack_row(row);
      } else {
        pack_padding_row(panels, row);
      }
    }
    if (compute_terms != nullptr) {
      compute_terms(panels.block(first, 0), panels.stride(), terms + first);
    }
  });
}

}  // namespace QKERN_FLAGS

/// One allocation: the panels, then a scale a row, then a pair term a row, as the format needs.
template <class Format>
class PackedMatrix {
 public:
  QKERN_MEMBER PackedMatrix(const PackedMatrix&) = default;

  /// Leaves `other` with no rows.
  QKERN_MEMBER PackedMatrix(PackedMatrix&& other) noexcept
      : rows_(std::exchange(other.rows_, 0)),
        cols_(std::exchange(other.cols_, 0)),
        largest_scale_(other.largest_scale_),
        storage_(std::move(other.storage_)) {}

  QKERN_MEMBER PackedMatrix& operator=(PackedMatrix other) noexcept {
    rows_ = other.rows_;
    cols_ = other.cols_;
    largest_scale_ = other.largest_scale_;
    storage_ = std::move(other.storage_);
    return *this;
  }

  QKERN_MEMBER ~PackedMatrix() = default;

  [[nodiscard]] QKERN_MEMBER size_t rows() const noexcept { return rows_; }
  [[nodiscard]] QKERN_MEMBER size_t cols() const noexcept { return cols_; }

  /// The bytes held, with scales and padding.
  [[nodiscard]] QKERN_MEMBER size_t memory_bytes() const noexcept { return storage_.size(); }

  /// What memory_bytes() will be, and so the room to leave in an arena: a multiple of 64.
  [[nodiscard]] QKERN_MEMBER static size_t bytes_needed(size_t rows, size_t cols) {
    const size_t blocks = divide_up(cols, kBlockDepth);
    size_t bytes = 0;
    if (__builtin_mul_overflow(blocks, Format::kBlockBytes, &bytes) ||
        __builtin_add_overflow(bytes, kRowWords * kLineBytes, &bytes) ||
        __builtin_mul_overflow(bytes, divide_up(rows, kPanelRows), &bytes) ||
        bytes > SIZE_MAX - kCacheLine) {
      fail_in("bytes_needed",
              "rows * cols is %zu * %zu, which overflows; expected at most %zu bytes", rows, cols,
              SIZE_MAX);
    }
    return round_up(bytes, kCacheLine);
  }

  QKERN_MEMBER void dequantize_row(size_t row, std::span<float> out) const {
    reference::dequantize_row(panels(), row, row_output("dequantize_row", row, out, cols_));
  }

  /// For the kernels; not part of the public interface.
  [[nodiscard]] QKERN_MEMBER Panels<Format> panels() const noexcept {
    return {storage_.data(), rows_, cols_, Format::kBlockScales ? nullptr : scales(),
            Format::kBits == 8 ? pair_terms() : nullptr};
  }

  /// For the kernels: the checks of a product's scale and output against these weights.
  template <class Out>
  QKERN_MEMBER void check_product(const Checks& check, const char* scale_name, float scale,
                                  const char* out_name, std::span<Out> out) const {
    check.scale_product(scale_name, scale, "the weights' scale",
                        {scales(), Format::kBlockScales ? 0 : rows_}, largest_scale_);
    check.apart(out_name, out, "the weights", std::span(storage_.data(), storage_.size()));
  }

 protected:
  QKERN_MEMBER PackedMatrix() = default;

  QKERN_MEMBER PackedMatrix(size_t rows, size_t cols, std::pmr::memory_resource* resource)
      : rows_(rows), cols_(cols), storage_(bytes_needed(rows, cols), resource) {}

  /// Packs every row through `pack_row(panels, row)`, which returns its scale if it has one.
  template <class PackRow>
  QKERN_MEMBER void fill(const Options& options, const PackRow& pack_row) {
    const Panels<Format> packed = panels();
    pack_panels(packed, Format::kBits == 8 ? compute_pair_terms : nullptr,
                Format::kBits == 8 ? pair_terms() : nullptr, options.threads, [&](size_t row) {
                  if constexpr (Format::kBlockScales) {
                    pack_row(packed, row);
                  } else {
                    scales()[row] = pack_row(packed, row);
                  }
                });
    if constexpr (!Format::kBlockScales) {
      largest_scale_ = reference::largest_magnitude(scales(), rows_);
    }
  }

  /// Where to write `count` values of a row, once the arguments are known to be good.
  template <class T>
  QKERN_MEMBER T* row_output(const char* function, size_t row, std::span<T> out,
                             size_t count) const {
    const Checks check(function);
    check.row_in_range(row, rows_);
    return check.at_least("out", out, count).data();
  }

 private:
  static constexpr size_t kRowWords = (Format::kBlockScales ? 0 : 1) + (Format::kBits == 8 ? 1 : 0);

  [[nodiscard]] QKERN_MEMBER float* scales() const noexcept {
    const size_t panel_count = divide_up(rows_, kPanelRows);
    return reinterpret_cast<float*>(storage_.data() + panel_count * Format::panel_bytes(cols_));
  }

  [[nodiscard]] QKERN_MEMBER uint32_t* pair_terms() const noexcept {
    return reinterpret_cast<uint32_t*>(scales() + round_up(rows_, kPanelRows));
  }

  size_t rows_ = 0;
  size_t cols_ = 0;
  float largest_scale_ = 0;
  Buffer storage_;
};

/// Weights with one f32 scale a row.
template <class Format>
class RowScaledMatrix : public PackedMatrix<Format> {
 public:
  QKERN_COPYABLE(RowScaledMatrix);

  [[nodiscard]] QKERN_MEMBER float row_scale(size_t row) const {
    Checks("row_scale").row_in_range(row, this->rows());
    return this->panels().scales[row];
  }

 protected:
  QKERN_MEMBER RowScaledMatrix() = default;
  QKERN_MEMBER RowScaledMatrix(size_t rows, size_t cols, std::pmr::memory_resource* resource)
      : PackedMatrix<Format>(rows, cols, resource) {}

  /// The body of from_f32. Nothing is taken from `resource` until the values are known to be good.
  template <class Weights>
  QKERN_MEMBER static Weights quantize(const Checks& check, std::span<const float> w, size_t rows,
                                       size_t cols, Options options,
                                       std::pmr::memory_resource* resource) {
    options = check.options(options);
    w = check.at_least("w", w, check.product("rows * cols", rows, cols));
    const QuantizeKernels& kernels = quantize_kernels(options.isa);
    if (!is_finite(kernels.largest_magnitude(w.data(), w.size()))) check.all_finite("w", w);

    Weights weights(rows, cols, resource);
    weights.fill(options, [&](const Panels<Format>& panels, size_t row) {
      const float* values = w.data() + row * cols;
      const reference::Scale scale =
          reference::symmetric_scale(kernels.largest_magnitude(values, cols), Format::kOffset - 1);
      constexpr size_t kChunk = 1024;
      for (size_t col = 0; col < cols; col += kChunk) {
        int8_t quantized[kChunk];
        const size_t count = std::min(kChunk, cols - col);
        kernels.to_int8(values + col, count, scale.inverse, quantized);
        pack_values(quantized, count, panels, row, col);
      }
      return scale.scale;
    });
    return weights;
  }
};

}  // namespace qkern::detail
