// What exact products need of row_int8's panels, beyond what every format has.
#pragma once

#include "qkern/format/packing.hpp"
#include "qkern/format/row_int8.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

/// Packs four rows of 8-bit values, `stride` apart, from `row`, a multiple of four. Transposing
/// their words in vectors is several times faster than packing each row alone.
inline void pack_four_rows(const int8_t* values, size_t stride, const Panels& panels,
                           size_t row) noexcept {
  using Words [[gnu::vector_size(16)]] = uint32_t;
  using Pairs [[gnu::vector_size(16)]] = std::uint64_t;
  const size_t whole = panels.cols / kGroupDepth * kGroupDepth;
  std::byte* line = panels.block(row, 0) + row % kPanelRows * kWordBytes;
  for (size_t col = 0; col < whole; col += sizeof(Words)) {
    Words rows[4];
    QKERN_UNROLL
    for (size_t r = 0; r < 4; ++r)
      rows[r] = read_unaligned<Words>(values + r * stride + col) ^ 0x80808080;
    QKERN_UNROLL
    for (size_t i = 0; i < 4; i += 2, line += 2 * kLineBytes) {
      const auto upper =
          __builtin_bit_cast(Pairs, Words{rows[0][i], rows[1][i], rows[0][i + 1], rows[1][i + 1]});
      const auto lower =
          __builtin_bit_cast(Pairs, Words{rows[2][i], rows[3][i], rows[2][i + 1], rows[3][i + 1]});
      write_unaligned(line, Pairs{upper[0], lower[0]});
      write_unaligned(line + kLineBytes, Pairs{upper[1], lower[1]});
    }
  }
  for (size_t r = 0; r < 4; ++r)
    pack_values<RowInt8>(values + r * stride + whole, panels.cols - whole, panels, row + r, whole);
}

/// Writes the 16 entries of Panels::pair_terms for one panel of 8-bit weights.
inline void compute_pair_terms(const std::byte* panel, size_t bytes, uint32_t* terms) noexcept {
  constexpr size_t kPairs = kLineBytes / 2;
  uint32_t sums[kPairs] = {};
  for (const std::byte* line = panel; line != panel + bytes; line += kLineBytes) {
    for (size_t i = 0; i < kPairs; ++i) {
      const auto pair = read_unaligned<uint16_t>(line + 2 * i);
      sums[i] += static_cast<uint16_t>((pair & 0xff) * (pair >> 8));
    }
  }
  for (size_t row = 0; row < kPanelRows; ++row) terms[row] = 0 - sums[2 * row] - sums[2 * row + 1];
}

}  // namespace qkern::detail::inline QKERN_FLAGS
