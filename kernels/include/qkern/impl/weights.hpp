// The factories of weights. Nothing is taken from a resource until the values are known to be good.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstring>
#include <span>

#include "qkern/base/checks.hpp"
#include "qkern/base/entries.hpp"
#include "qkern/engine/parallel.hpp"
#include "qkern/format/int8_panels.hpp"
#include "qkern/impl/formats.hpp"

namespace qkern::detail {
inline namespace QKERN_FLAGS {

inline Crew packing_crew(const Options& options, size_t rows, size_t cols) {
  constexpr size_t kValuesPerThread = size_t{1} << 19;
  return crew_for(options, rows * cols / kValuesPerThread);
}

/// Fills `panels` through `pack_row(row)`. With `compute_terms`, also fills their pair terms.
template <class PackRow>
void pack_panels(const Panels& panels, PairTerms compute_terms, const Options& options,
                 const PackRow& pack_row) {
  const Crew crew = packing_crew(options, panels.rows, panels.cols);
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

/// Uninitialised, in the caller's memory or the resource's.
inline PackedMatrix matrix_for(const Packing& packing) {
  const size_t bytes = PackedMatrix::bytes_needed(packing.table.info, packing.rows, packing.cols);
  if (!packing.memory) {
    return {packing.table, packing.rows, packing.cols, Buffer(bytes, packing.resource)};
  }
  std::byte* const memory =
      Checks(packing.function).memory(*packing.memory, bytes, kCacheLine).data();
  advise_huge_pages(memory, bytes);
  return {packing.table, packing.rows, packing.cols, memory};
}

inline PairTerms pair_terms_of(const PackedMatrix& matrix) noexcept {
  return matrix.table()->info.pair_terms ? compute_pair_terms : nullptr;
}

/// The last step of packing.
inline void note_largest_scale(const PackedMatrix& matrix) noexcept {
  const Panels& panels = matrix.panels();
  if (panels.scales == nullptr) return;
  fill_with_zeros(panels.scales + panels.rows, round_up(panels.rows, kPanelRows) - panels.rows);
  matrix.set_largest_row_scale(reference::largest_magnitude(panels.scales, panels.rows));
}

/// Packs each row by `pack_row(panels, row)`, with its scale if it has one.
template <class PackRow>
void pack_matrix(const PackedMatrix& matrix, const Options& options, const PackRow& pack_row) {
  if (matrix.memory().empty()) return;
  const Panels& panels = matrix.panels();
  pack_panels(panels, pair_terms_of(matrix), options, [&](size_t row) { pack_row(panels, row); });
  note_largest_scale(matrix);
}

/// For a `file` that overlaps the matrix's memory. Packed rows are never smaller than a file's, so
/// once it has moved to the end, the panels can grow from the start without reaching unread rows.
inline void pack_in_place(const PackedMatrix& matrix, std::span<const std::byte> file,
                          const Options& options) {
  constexpr size_t kStagedBytes = size_t{1} << 20;
  const size_t row_bytes = file.size() / matrix.rows();
  const size_t step = round_up(divide_up(kStagedBytes, row_bytes), kPanelRows);
  const Buffer staged(std::min(step, matrix.rows()) * row_bytes, std::pmr::new_delete_resource());

  // The scales and pair terms belong where the file's last rows wait.
  Panels panels = matrix.panels();
  const size_t padded_rows = round_up(panels.rows, kPanelRows);
  const size_t words = size_t{panels.scales != nullptr} + size_t{panels.pair_terms != nullptr};
  const Buffer aside(words * padded_rows * kWordBytes, std::pmr::new_delete_resource());
  if (words > 0) panels.scales = reinterpret_cast<float*>(aside.data());
  if (words > 1) panels.pair_terms = reinterpret_cast<uint32_t*>(aside.data()) + padded_rows;

  std::byte* const moved = matrix.memory().last(file.size()).data();
  std::memmove(moved, file.data(), file.size());
  for (size_t first = 0; first < panels.rows; first += step) {
    const Panels part = panels.part(first, std::min(step, panels.rows - first));
    std::memcpy(staged.data(), moved + first * row_bytes, part.rows * row_bytes);
    pack_panels(part, pair_terms_of(matrix), options, [&](size_t row) {
      matrix.table()->pack_row(staged.data() + row * row_bytes, part, row);
    });
  }
  if (words > 0) std::memcpy(matrix.panels().scales, aside.data(), aside.size());
  note_largest_scale(matrix);
}

inline const char* name_of_bytes(const Packing& packing) noexcept {
  return packing.memory ? "file" : "data";
}

[[noreturn, gnu::cold]] inline void fail_for_block(const Packing& packing, size_t row,
                                                   size_t block) {
  const FormatInfo& info = packing.table.info;
  if (info.block_depth == 1) {
    fail_in(packing.function, "%s has a %s that is not finite in row %zu, expected a finite one",
            name_of_bytes(packing), info.is_float ? "weight" : "scale", row);
  }
  fail_in(packing.function,
          "%s has a scale that is not finite in block %zu, expected a finite scale",
          name_of_bytes(packing), row * (packing.cols / info.block_depth) + block);
}

/// Fails at the first row of `file` that has a number that is not finite.
inline void check_finite(const Packing& packing, std::span<const std::byte> file,
                         const Options& options) {
  if (file.empty()) return;
  const size_t row_bytes = file.size() / packing.rows;
  const auto bad_block = [&](size_t row) {
    return packing.table.find_non_finite(file.data() + row * row_bytes, packing.cols);
  };
  std::atomic<bool> found = false;
  parallel_for(divide_up(packing.rows, kPanelRows),
               packing_crew(options, packing.rows, packing.cols), [&](size_t panel, size_t) {
                 for (size_t row = panel * kPanelRows;
                      row < std::min(packing.rows, (panel + 1) * kPanelRows); ++row) {
                   if (bad_block(row) != SIZE_MAX) found = true;
                 }
               });
  for (size_t row = 0; found; ++row) {
    if (bad_block(row) != SIZE_MAX) fail_for_block(packing, row, bad_block(row));
  }
}

}  // namespace QKERN_FLAGS

inline namespace QKERN_ENTRIES {

// NOLINTBEGIN(misc-definitions-in-headers): inline, or included by one file
QKERN_LINKAGE PackedMatrix pack_bytes(const Packing& packing, std::span<const std::byte> data) {
  const Checks check(packing.function);
  const Options options = check.options(packing.options);
  const FormatTable& table = packing.table;
  data = check.at_least(name_of_bytes(packing), data,
                        check.file_bytes(table.info, packing.rows, packing.cols));
  const size_t row_bytes = table.info.row_bytes(packing.cols);
  check_finite(packing, data, options);
  PackedMatrix matrix = matrix_for(packing);
  if (overlap(matrix.memory(), data)) {
    pack_in_place(matrix, data, options);
  } else {
    pack_matrix(matrix, options, [&](const Panels& panels, size_t row) {
      table.pack_row(data.data() + row * row_bytes, panels, row);
    });
  }
  return matrix;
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
            table.info.is_float                  ? table.info.name.data()
            : table.info.format == Format::nvfp4 ? "its span's scale"
                                                 : "its block's f16 scale",
            static_cast<double>(table.quantize_limit));
  }
  PackedMatrix matrix = matrix_for(packing);
  check.apart("the resource's memory", matrix.memory(), "w", w);
  pack_matrix(matrix, options, [&](const Panels& panels, size_t row) {
    table.quantize_row(w.data() + row * packing.cols, kernels, panels, row);
  });
  return matrix;
}

QKERN_LINKAGE PackedMatrix pack_int8(const Packing& packing, std::span<const int8_t> b,
                                     std::span<const float> b_scales) {
  const Checks check(packing.function);
  const Options options = check.options(packing.options);
  b = check.at_least("b", b, check.product("rows * cols", packing.rows, packing.cols));
  b_scales = check.at_least("b_scales", b_scales, packing.rows);
  check.all_finite("b_scales", b_scales);
  PackedMatrix matrix = matrix_for(packing);
  check.apart("the resource's memory", matrix.memory(), "b", b);
  check.apart("the resource's memory", matrix.memory(), "b_scales", b_scales);
  pack_matrix(matrix, options, [&](const Panels& panels, size_t row) {
    pack_values<RowInt8>(b.data() + row * packing.cols, packing.cols, panels, row, 0);
    panels.scales[row] = b_scales[row];
  });
  return matrix;
}
// NOLINTEND(misc-definitions-in-headers)

}  // namespace QKERN_ENTRIES
}  // namespace qkern::detail
