// Each format's table. Naming one is what brings its kernels into a program.
#pragma once

#include "qkern/base/entries.hpp"
#include "qkern/format/list.hpp"
#include "qkern/format/rows.hpp"
#include "qkern/impl/tables.hpp"

namespace qkern::detail {
inline namespace QKERN_FLAGS {

template <Format kFormat, class F = typename Described<kFormat>::Type>
inline constexpr FormatTable kFormatTable = [] {
  FormatTable table{.info = kFormatInfos[static_cast<size_t>(kFormat)],
                    .quantize_limit = RowCodec<F>::kLimit,
                    .find_non_finite = RowCodec<F>::find_non_finite,
                    .pack_row = RowCodec<F>::pack,
                    .quantize_row = RowCodec<F>::quantize,
                    .unpack_row = RowCodec<F>::unpack,
                    .dequantize_row = reference::dequantize_row<F>,
                    .kernels = float_product_kernels<F>};
  if constexpr (Quantized<F>) table.int8_sums = reference::int8_sums<F>;
  if constexpr (RowScaled<F>) table.int8_row_sums = reference::int8_row_sums<F>;
  return table;
}();

}  // namespace QKERN_FLAGS

inline namespace QKERN_ENTRIES {

template <Format kFormat>
const FormatTable& format_table() noexcept {
  return kFormatTable<kFormat>;
}

}  // namespace QKERN_ENTRIES
}  // namespace qkern::detail
