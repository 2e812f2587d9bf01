// The factories of weights. Nothing is taken from a resource until the values are known to be good.
#pragma once

#include <algorithm>
#include <span>

#include "qkern/base/checks.hpp"
#include "qkern/base/entries.hpp"
#include "qkern/engine/parallel.hpp"
#include "qkern/format/int8_panels.hpp"
#include "qkern/impl/formats.hpp"

namespace qkern::detail {
inline namespace QKERN_FLAGS {

/// Fills `panels` through `pack_row(row)`. With `compute_terms`, also fills their pair terms.
template <class PackRow>
void pack_panels(const Panels& panels, PairTerms compute_terms, const Options& options,
                 const PackRow& pack_row) {
  constexpr size_t kValuesPerThread = size_t{1} << 19;
  const Crew crew = crew_for(options, panels.rows * panels.cols / kValuesPerThread);
  parallel_for(divide_up(panels.rows, kPanelRows), crew, [&](size_t panel, size_t) {
    const size_t first = panel * kPanelRows;
    const size_t end = std::min(first + kPanelRows, panels.rows);
    // The padding rows' outputs go nowhere, but their scales must be ordinary numbers.
    if (end - first < kPanelRows) std::fill_n(panels.block(first, 0), panels.stride, std::byte{0});
    for (size_t row = first; row < end; ++row) pack_row(row);
    if (compute_terms != nullptr) {
      compute_terms(panels.block(first, 0), panels.stride, panels.pair_terms + first);
    }
  });
}

/// A matrix whose rows `pack_row(panels, row)` packs, with their scales if they have any.
template <class PackRow>
PackedMatrix pack_matrix(const Packing& packing, const Options& options, const PackRow& pack_row) {
  PackedMatrix matrix(packing.table, packing.rows, packing.cols, packing.resource);
  if (matrix.storage().size() == 0) return matrix;
  const Panels panels = matrix.panels();
  pack_panels(panels, packing.table.info.pair_terms ? compute_pair_terms : nullptr, options,
              [&](size_t row) { pack_row(panels, row); });
  if (panels.scales != nullptr) {
    matrix.set_largest_row_scale(reference::largest_magnitude(panels.scales, panels.rows));
  }
  return matrix;
}

[[noreturn, gnu::cold]] inline void fail_for_block(const Packing& packing, size_t row,
                                                   size_t block) {
  const FormatInfo& info = packing.table.info;
  if (info.block_depth == 1) {
    fail_in(packing.function, "data has a %s that is not finite in row %zu, expected a finite one",
            info.is_float ? "weight" : "scale", row);
  }
  fail_in(packing.function,
          "data has a scale that is not finite in block %zu, expected a finite scale",
          row * (packing.cols / info.block_depth) + block);
}

}  // namespace QKERN_FLAGS

inline namespace QKERN_ENTRIES {

// NOLINTBEGIN(misc-definitions-in-headers): inline, or included by one file
QKERN_LINKAGE PackedMatrix pack_bytes(const Packing& packing, std::span<const std::byte> data) {
  const Checks check(packing.function);
  const Options options = check.options(packing.options);
  const FormatTable& table = packing.table;
  data = check.at_least("data", data, check.file_bytes(table.info, packing.rows, packing.cols));
  const size_t row_bytes = table.info.row_bytes(packing.cols);
  for (size_t row = 0; row_bytes != 0 && row < packing.rows; ++row) {
    const size_t block = table.find_non_finite(data.data() + row * row_bytes, packing.cols);
    if (block != SIZE_MAX) fail_for_block(packing, row, block);
  }
  return pack_matrix(packing, options, [&](const Panels& panels, size_t row) {
    table.pack_row(data.data() + row * row_bytes, panels, row);
  });
}

QKERN_LINKAGE PackedMatrix pack_floats(const Packing& packing, std::span<const float> w) {
  const Checks check(packing.function);
  const Options options = check.options(packing.options);
  const FormatTable& table = packing.table;
  check.whole_blocks(table.info, packing.cols);
  w = check.at_least("w", w, check.product("rows * cols", packing.rows, packing.cols));
  const QuantizeKernels& kernels = quantize_kernels(options.isa);
  const uint32_t limit = magnitude_bits(table.quantize_limit);
  if (magnitude_bits(kernels.largest_magnitude(w.data(), w.size())) >= limit) {
    check.all_finite("w", w);
    size_t i = 0;
    while (magnitude_bits(w[i]) < limit) ++i;
    fail_in(packing.function, "w[%zu] is %g, which overflows %s; expected a magnitude below %.9g",
            i, static_cast<double>(w[i]),
            table.info.is_float ? table.info.name.data() : "its block's f16 scale",
            static_cast<double>(table.quantize_limit));
  }
  return pack_matrix(packing, options, [&](const Panels& panels, size_t row) {
    table.quantize_row(w.data() + row * packing.cols, kernels, panels, row);
  });
}

QKERN_LINKAGE PackedMatrix pack_int8(const Packing& packing, std::span<const int8_t> b,
                                     std::span<const float> b_scales) {
  const Checks check(packing.function);
  const Options options = check.options(packing.options);
  b = check.at_least("b", b, check.product("rows * cols", packing.rows, packing.cols));
  check.all_finite("b_scales", check.at_least("b_scales", b_scales, packing.rows));
  return pack_matrix(packing, options, [&](const Panels& panels, size_t row) {
    pack_values<RowInt8>(b.data() + row * packing.cols, packing.cols, panels, row, 0);
    panels.scales[row] = b_scales[row];
  });
}
// NOLINTEND(misc-definitions-in-headers)

}  // namespace QKERN_ENTRIES
}  // namespace qkern::detail
