// Chooses how an exact int8 product is computed, for plain and for packed weights.
#pragma once

#include <algorithm>
#include <span>

#include "qkern/detail/driver.hpp"
#include "qkern/detail/packed_matrix.hpp"
#include "qkern/reference/qgemm.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

using ExactProduct = Product<int8_t, int32_t>;

/// Row-major weights, as the caller holds them.
struct PlainWeights {
  const int8_t* values;
  size_t rows;
  size_t cols;
  const float* scales;
};

/// The arguments that every exact product has, checked.
inline ExactProduct checked_product(const Checks& check, size_t m, size_t n, size_t k,
                                    std::span<const int8_t> a, float a_scale,
                                    std::span<const int32_t> bias, std::span<int32_t> out) {
  const size_t inputs = check.product("m * k", m, k);
  const size_t outputs = check.product("m * n", m, n);
  a = check.at_least("a", a, inputs);
  if (!bias.empty()) bias = check.at_least("bias", bias, n);
  out = check.at_least("out", out, outputs);
  check.apart("out", out, "a", a);
  check.apart("out", out, "bias", bias);
  return {a.data(), m, a_scale, bias.empty() ? nullptr : bias.data(), out.data(), n};
}

/// The part of a product that starts at output column `column`.
inline ExactProduct from_column(ExactProduct product, size_t column) noexcept {
  product.out += column;
  if (product.bias != nullptr) product.bias += column;
  return product;
}

/// One output at a time, each from `dot(a_row, b_row, k)`, a 64-bit sum.
template <class Dot>
void multiply_by_outputs(const PlainWeights& b, const ExactProduct& product, const Dot& dot) {
  for (size_t i = 0; i < product.m; ++i) {
    for (size_t j = 0; j < b.rows; ++j) {
      const int64_t sum = dot(product.a + i * b.cols, b.values + j * b.cols, b.cols);
      product.out[i * product.out_stride + j] = reference::requantize(
          sum, product.a_scale, b.scales[j], product.bias != nullptr ? product.bias[j] : 0);
    }
  }
}

/// For sums that may pass int32: the vector kernel adds up pieces that cannot.
inline void multiply_deep(const ExactProductKernels& kernels, const PlainWeights& b,
                          const ExactProduct& product) {
  multiply_by_outputs(b, product, [&](const int8_t* a_row, const int8_t* b_row, size_t k) {
    constexpr size_t kPiece = size_t{1} << 16;
    int64_t sum = 0;
    for (size_t first = 0; first < k; first += kPiece) {
      int32_t piece = 0;
      kernels.row_dots(a_row + first, b_row + first, 0, 1, std::min(kPiece, k - first), &piece);
      sum += piece;
    }
    return sum;
  });
}

/// For too few rows to repay packing: reads the weights where they lie.
inline void multiply_in_place(const ExactProductKernels& kernels, const PlainWeights& b,
                              const ExactProduct& product) noexcept {
  for (size_t i = 0; i < product.m; ++i) {
    int32_t sums[kBlockColumns];
    kernels.row_dots(product.a + i * b.cols, b.values, b.cols, b.rows, b.cols, sums);
    kernels.finish({sums, 1, b.rows, b.cols, product.a_scale, b.scales, product.bias,
                    product.out + i * product.out_stride, product.out_stride});
  }
}

/// Calls `multiply(part of b, part of product)` for each `width` rows of `b`.
template <class Multiply>
void split_by_columns(const PlainWeights& b, const ExactProduct& product, size_t width,
                      size_t threads, const Multiply& multiply) {
  parallel_for(divide_up(b.rows, width), threads, [&](size_t part, size_t) {
    const size_t row = part * width;
    multiply(PlainWeights{b.values + row * b.cols, std::min(width, b.rows - row), b.cols,
                          b.scales + row},
             from_column(product, row));
  });
}

inline void pack_and_multiply(const ExactProductKernels& kernels, const PlainWeights& b,
                              const ExactProduct& product, int threads) {
  const size_t panel_count = divide_up(b.rows, kPanelRows);
  const size_t panel_bytes = panel_count * RowInt8::panel_bytes(b.cols);
  const ThreadScratch<Scratch::panels> scratch(panel_bytes + panel_count * kLineBytes);
  auto* pair_terms = reinterpret_cast<uint32_t*>(scratch.data() + panel_bytes);
  const Panels<RowInt8> panels{scratch.data(), b.rows, b.cols, b.scales, pair_terms};
  pack_panels(panels, kernels.packed.for_rows(product.m).pair_terms, pair_terms, threads,
              [&](size_t row) {
                // The first of each four rows packs them all; those left over go alone.
                const int8_t* values = b.values + row * b.cols;
                if (row >= b.rows / 4 * 4) {
                  pack_values(values, b.cols, panels, row, 0);
                } else if (row % 4 == 0) {
                  pack_four_rows(values, b.cols, panels, row);
                }
              });
  Driver(kernels.packed, kernels.finish, panels, product).run(threads);
}

/// How much of `b` to pack at once. That should stay in L2; but each part prepares the activations
/// again, which a part four times as wide as they are tall repays.
inline size_t columns_to_pack(size_t m, size_t k, size_t threads) noexcept {
  constexpr size_t kBytesPerThread = size_t{256} << 10;
  constexpr size_t kMostBytes = size_t{4} << 20;
  const size_t panel_bytes = RowInt8::panel_bytes(k) + kLineBytes;
  const size_t wanted =
      std::max(threads * kBytesPerThread / panel_bytes, divide_up(m, kPanelRows / 4));
  return std::min(wanted, kMostBytes / panel_bytes) * kPanelRows;
}

inline void exact_product(const PlainWeights& b, const ExactProduct& product,
                          const Options& options) {
  constexpr size_t kFewestRowsToPack = 8;

  if (product.m == 0 || b.rows == 0) return;
  if (options.isa == Isa::reference) return multiply_by_outputs(b, product, reference::dot);

  const ExactProductKernels& kernels = exact_product_kernels(options.isa);
  const size_t threads = product_threads(options.threads, product.m, b.rows, b.cols);
  if (b.cols > kLargestInt32Depth) {
    split_by_columns(b, product, 1, threads, [&](const auto& rows, const auto& part) {
      multiply_deep(kernels, rows, part);
    });
  } else if (product.m < kFewestRowsToPack) {
    split_by_columns(b, product, kBlockColumns, threads, [&](const auto& rows, const auto& part) {
      multiply_in_place(kernels, rows, part);
    });
  } else {
    const size_t columns = columns_to_pack(product.m, b.cols, threads);
    split_by_columns(b, product, columns, 1, [&](const auto& rows, const auto& part) {
      pack_and_multiply(kernels, rows, part, options.threads);
    });
  }
}

inline void exact_product(const Panels<RowInt8>& b, const ExactProduct& product,
                          const Options& options) {
  if (options.isa != Isa::reference && b.cols <= kLargestInt32Depth) {
    const ExactProductKernels& kernels = exact_product_kernels(options.isa);
    return Driver(kernels.packed, kernels.finish, b, product).run(options.threads);
  }
  // The reference tier, and sums that may pass int32: one row of weights at a time, on one thread.
  if (product.m == 0) return;
  const ThreadScratch<Scratch::panels> scratch(b.cols);
  auto* values = reinterpret_cast<int8_t*>(scratch.data());
  for (size_t row = 0; row < b.rows; ++row) {
    unpack_row(b, row, values);
    exact_product(PlainWeights{values, 1, b.cols, b.scales + row}, from_column(product, row),
                  options);
  }
}

}  // namespace qkern::detail::inline QKERN_FLAGS
