// Chooses how an exact int8 product is computed, for plain and for packed weights.
#pragma once

#include <algorithm>
#include <span>

#include "qkern/base/checks.hpp"
#include "qkern/base/entries.hpp"
#include "qkern/base/scratch.hpp"
#include "qkern/engine/product.hpp"
#include "qkern/impl/weights.hpp"

namespace qkern::detail {
inline namespace QKERN_FLAGS {

struct ExactProduct {
  Rows<int8_t> a;
  Destination<int32_t> to;

  [[nodiscard]] ExactProduct from_column(size_t column) const noexcept {
    return {a, to.from(0, column)};
  }

  void write(size_t row, size_t column, int64_t sum, float b_scale) const noexcept {
    to.out[row * to.stride + column] =
        reference::requantize(sum, to.scale, b_scale, to.bias != nullptr ? to.bias[column] : 0);
  }
};

/// Row-major weights, as the caller holds them.
struct PlainWeights {
  const int8_t* values;
  size_t rows;
  size_t cols;
  const float* scales;
};

inline ExactProduct checked_product(const Checks& check, size_t n, size_t k,
                                    const ExactOperands& operands) {
  const size_t m = operands.m;
  const size_t inputs = check.product("m * k", m, k);
  const size_t outputs = check.product("m * n", m, n);
  const auto a = check.at_least("a", operands.a, inputs);
  const auto bias = check.at_least("bias", operands.bias, operands.bias.empty() ? 0 : n);
  const auto out = check.at_least("out", operands.out, outputs);
  check.apart("out", out, "a", a);
  check.apart("out", out, "bias", bias);
  return {{a.data(), m, k, k},
          {out.data(), n, operands.a_scale, bias.empty() ? nullptr : bias.data(), false}};
}

inline void multiply_packed(const KernelSet<int8_t>& kernels, Finish<int32_t> finish,
                            const Panels& b, const ExactProduct& product, const Options& options) {
  const Target<int8_t> target{b, &kernels, product.to};
  multiply_in_passes<int8_t>({&target, 1}, product.a, finish, options);
}

/// One output at a time, each from `dot(a_row, b_row, k)`, a 64-bit sum.
template <class Dot>
void multiply_by_outputs(const PlainWeights& b, const ExactProduct& product, const Dot& dot) {
  for (size_t i = 0; i < product.a.count; ++i) {
    for (size_t j = 0; j < b.rows; ++j) {
      product.write(i, j, dot(product.a.row(i).values, b.values + j * b.cols, b.cols), b.scales[j]);
    }
  }
}

/// Sums that may pass int32 are added up from pieces of this depth, which cannot.
inline constexpr size_t kDeepPiece = size_t{1} << 16;

inline void multiply_deep(const ExactProductKernels& kernels, const PlainWeights& b,
                          const ExactProduct& product) {
  multiply_by_outputs(b, product, [&](const int8_t* a_row, const int8_t* b_row, size_t k) {
    int64_t sum = 0;
    for (size_t first = 0; first < k; first += kDeepPiece) {
      int32_t piece = 0;
      kernels.row_dots(a_row + first, b_row + first, 0, 1, std::min(kDeepPiece, k - first), &piece);
      sum += piece;
    }
    return sum;
  });
}

inline void copy_sums(const FinishJob<int32_t>& job) noexcept {
  for (size_t row = 0; row < job.rows; ++row) {
    std::copy_n(job.sums + row * kPatchColumns, job.columns, job.to.out + row * job.to.stride);
  }
}

/// The same on packed weights, for a rectangle of outputs at a time.
inline void multiply_deep(const ExactProductKernels& kernels, const Panels& b,
                          const ExactProduct& product, const Options& options) {
  constexpr size_t kRows = 128;
  constexpr size_t kColumns = 512;
  struct Work {
    int64_t totals[kRows][kColumns];
    int32_t sums[kRows][kColumns];
    uint32_t pair_terms[kColumns];
  };
  const ThreadScratch<Scratch::panels> scratch(sizeof(Work));
  Work& work = *reinterpret_cast<Work*>(scratch.data());
  const size_t column_parts = divide_up(b.rows, kColumns);
  for (size_t part = 0; part < divide_up(product.a.count, kRows) * column_parts; ++part) {
    const size_t row = part / column_parts * kRows;
    const size_t column = part % column_parts * kColumns;
    const size_t rows = std::min(kRows, product.a.count - row);
    const size_t columns = std::min(kColumns, b.rows - column);
    const PairTerms compute_terms = kernels.packed[kernels.packed.tiles_for(rows)].pair_terms;
    for (size_t first = 0; first < b.cols; first += kDeepPiece) {
      const size_t depth = std::min(kDeepPiece, b.cols - first);
      const Panels piece{b.block(column, first), columns, depth, b.group_bytes, b.stride, nullptr,
                         work.pair_terms};
      for (size_t j = 0; compute_terms != nullptr && j < columns; j += kPanelRows) {
        compute_terms(piece.block(j, 0), divide_up(depth, kGroupDepth) * b.group_bytes,
                      work.pair_terms + j);
      }
      const Rows<int8_t> a{product.a.part(row, rows).values + first, rows, depth, product.a.stride};
      multiply_packed(kernels.packed, copy_sums, piece,
                      {a, {work.sums[0], kColumns, 1, nullptr, false}}, options);
      for (size_t i = 0; i < rows; ++i) {
        for (size_t j = 0; j < columns; ++j) {
          work.totals[i][j] = (first != 0 ? work.totals[i][j] : 0) + work.sums[i][j];
          if (first + depth == b.cols)
            product.write(row + i, column + j, work.totals[i][j], b.scales[column + j]);
        }
      }
    }
  }
}

/// For too few rows to repay packing: reads the weights where they lie.
inline void multiply_in_place(const ExactProductKernels& kernels, const PlainWeights& b,
                              const ExactProduct& product) noexcept {
  for (size_t i = 0; i < product.a.count; ++i) {
    int32_t sums[kPatchColumns];
    kernels.row_dots(product.a.row(i).values, b.values, b.cols, b.rows, b.cols, sums);
    kernels.finish({sums, 1, b.rows, b.cols, b.scales, product.to.from(i, 0)});
  }
}

/// Calls `multiply(part of b, part of product)` for each `width` rows of `b`.
template <class Multiply>
void split_by_columns(const PlainWeights& b, const ExactProduct& product, size_t width, Crew crew,
                      const Multiply& multiply_part) {
  parallel_for(divide_up(b.rows, width), crew, [&](size_t part, size_t) {
    const size_t row = part * width;
    multiply_part(PlainWeights{b.values + row * b.cols, std::min(width, b.rows - row), b.cols,
                               b.scales + row},
                  product.from_column(row));
  });
}

inline size_t int8_panel_bytes(size_t cols) noexcept {
  return round_up(cols, kGroupDepth) * kPanelRows;
}

inline void pack_and_multiply(const ExactProductKernels& kernels, const PlainWeights& b,
                              const ExactProduct& product, const Options& options) {
  const size_t count = divide_up(b.rows, kPanelRows);
  const size_t stride = int8_panel_bytes(b.cols);
  const ThreadScratch<Scratch::panels> scratch(count * (stride + kLineBytes));
  // The scales are only read.
  const Panels panels{scratch.data(),
                      b.rows,
                      b.cols,
                      int8_panel_bytes(kGroupDepth),
                      stride,
                      const_cast<float*>(b.scales),
                      reinterpret_cast<uint32_t*>(scratch.data() + count * stride)};
  const PairTerms compute_terms =
      kernels.packed[kernels.packed.tiles_for(product.a.count)].pair_terms;
  pack_panels(panels, compute_terms, options, [&](size_t row) {
    // The first of each four rows packs them all; those left over go alone.
    const int8_t* values = b.values + row * b.cols;
    if (row >= b.rows / 4 * 4) {
      pack_values<RowInt8>(values, b.cols, panels, row, 0);
    } else if (row % 4 == 0) {
      pack_four_rows(values, b.cols, panels, row);
    }
  });
  multiply_packed(kernels.packed, kernels.finish, panels, product, options);
}

/// How much of `b` to pack at once. That should stay in L2; but each part prepares the activations
/// again, which a part four times as wide as they are tall repays.
inline size_t columns_to_pack(size_t m, size_t k, size_t threads) noexcept {
  constexpr size_t kBytesPerThread = size_t{256} << 10;
  constexpr size_t kMostBytes = size_t{4} << 20;
  const size_t panel_bytes = int8_panel_bytes(k) + kLineBytes;
  const size_t wanted =
      std::max(threads * kBytesPerThread / panel_bytes, divide_up(m, kPanelRows / 4));
  return std::min(wanted, kMostBytes / panel_bytes) * kPanelRows;
}

inline void multiply_plain(const PlainWeights& b, const ExactProduct& product,
                           const Options& options) {
  constexpr size_t kFewestRowsToPack = 8;
  const ExactProductKernels& kernels = exact_product_kernels(options.isa);
  const Crew crew = product_crew(options, product.a.count, b.rows, b.cols);
  const bool is_deep = b.cols > kLargestInt32Depth;
  if (!is_deep && product.a.count >= kFewestRowsToPack) {
    const size_t columns = columns_to_pack(product.a.count, b.cols, crew.threads);
    return split_by_columns(b, product, columns, {1, nullptr},
                            [&](const auto& rows, const auto& part) {
                              pack_and_multiply(kernels, rows, part, options);
                            });
  }
  const size_t width = is_deep ? 1 : kPatchColumns;
  split_by_columns(b, product, width, crew, [&](const auto& rows, const auto& part) {
    is_deep ? multiply_deep(kernels, rows, part) : multiply_in_place(kernels, rows, part);
  });
  last_path = {kernels.packed.one_row.isa, Activations::int8, Tiles::none,
               static_cast<int>(std::min(crew.threads, divide_up(b.rows, width)))};
}

inline constexpr ProductPath kExactReferencePath{Isa::reference, Activations::int8, Tiles::none, 1};

}  // namespace QKERN_FLAGS

inline namespace QKERN_ENTRIES {

// NOLINTBEGIN(misc-definitions-in-headers): inline, or included by one file
QKERN_LINKAGE void multiply_exactly(const char* function, const PlainOperand& weights,
                                    const ExactOperands& operands, Options options) {
  const Checks check(function);
  options = check.options(options);
  const size_t n = weights.rows;
  const size_t count = check.product("n * k", n, weights.cols);
  const ExactProduct product = checked_product(check, n, weights.cols, operands);
  const auto b = check.at_least("b", weights.b, count);
  const auto b_scales = check.at_least("b_scales", weights.b_scales, n);
  const auto out = operands.out.first(operands.m * n);
  check.apart("out", out, "b", b);
  check.apart("out", out, "b_scales", b_scales);
  check.scale_product("a_scale", operands.a_scale, "b_scales", b_scales,
                      quantize_kernels(options.isa).largest_magnitude(b_scales.data(), n));
  if (out.empty()) return;

  const PlainWeights plain{b.data(), n, weights.cols, b_scales.data()};
  if (options.isa != Isa::reference) return multiply_plain(plain, product, options);
  multiply_by_outputs(plain, product, reference::dot);
  last_path = kExactReferencePath;
}

QKERN_LINKAGE void multiply_exactly(const char* function, const PackedMatrix& weights,
                                    const ExactOperands& operands, Options options) {
  const Checks check(function);
  options = check.options(options);
  const Panels b = weights.panels();
  const ExactProduct product = checked_product(check, b.rows, b.cols, operands);
  const auto out = operands.out.first(operands.m * b.rows);
  check.against_weights(weights, "a_scale", operands.a_scale, "out", out);
  if (out.empty()) return;

  if (options.isa != Isa::reference) {
    const ExactProductKernels& kernels = exact_product_kernels(options.isa);
    if (b.cols > kLargestInt32Depth) return multiply_deep(kernels, b, product, options);
    return multiply_packed(kernels.packed, kernels.finish, b, product, options);
  }
  const ThreadScratch<Scratch::panels> scratch(b.cols);
  for (size_t row = 0; row < b.rows; ++row) {
    RowCodec<RowInt8>::unpack_values(b, row, scratch.data());
    multiply_by_outputs({reinterpret_cast<int8_t*>(scratch.data()), 1, b.cols, b.scales + row},
                        product.from_column(row), reference::dot);
  }
  last_path = kExactReferencePath;
}
// NOLINTEND(misc-definitions-in-headers)

}  // namespace QKERN_ENTRIES
}  // namespace qkern::detail
