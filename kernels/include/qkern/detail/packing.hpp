// Moves integer values into and out of the packed layout.
#pragma once

#include <algorithm>
#include <cstring>

#include "qkern/detail/layout.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

/// Packs the 32 values of one row's block; `word` is the first of its words.
template <class Format>
void pack_block(const int8_t* values, std::byte* word) noexcept {
  QKERN_UNROLL
  for (size_t i = 0; i < kBlockDepth; i += Format::kWordDepth, word += kLineBytes) {
    auto bits = read_unaligned<uint32_t>(values + i);
    if constexpr (Format::kBits == 4) {
      bits = (bits & 0x0f0f0f0f) | (read_unaligned<uint32_t>(values + i + 4) & 0x0f0f0f0f) << 4;
    }
    write_unaligned(word, bits ^ Format::kZeroWord);
  }
}

/// Packs `count` values of a row from `col`, the start of a block, and pads their last block.
template <class Format>
void pack_values(const int8_t* values, size_t count, const Panels<Format>& panels, size_t row,
                 size_t col) noexcept {
  std::byte* word = panels.word(row, col);
  for (; count >= kBlockDepth; count -= kBlockDepth) {
    pack_block<Format>(values, word);
    values += kBlockDepth;
    word += Format::kBlockBytes;
  }
  if (count == 0) return;
  int8_t padded[kBlockDepth] = {};
  std::memcpy(padded, values, count);
  pack_block<Format>(padded, word);
}

/// Packs four rows of 8-bit values, `stride` apart, from `row`, a multiple of four. Transposing
/// their words in vectors is several times faster than packing each row alone.
inline void pack_four_rows(const int8_t* values, size_t stride, const Panels<RowInt8>& panels,
                           size_t row) noexcept {
  using Words [[gnu::vector_size(16)]] = uint32_t;
  using Pairs [[gnu::vector_size(16)]] = std::uint64_t;
  const size_t whole = panels.cols / kBlockDepth * kBlockDepth;
  std::byte* line = panels.word(row, 0);
  for (size_t col = 0; col < whole; col += sizeof(Words)) {
    Words rows[4];
    QKERN_UNROLL
    for (size_t r = 0; r < 4; ++r)
      rows[r] = read_unaligned<Words>(values + r * stride + col) ^ RowInt8::kZeroWord;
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
    pack_values(values + r * stride + whole, panels.cols - whole, panels, row + r, whole);
}

template <class Format>
void pack_padding_row(const Panels<Format>& panels, size_t row) noexcept {
  static constexpr int8_t kZeros[kBlockDepth] = {};
  for (size_t col = 0; col < panels.cols; col += kBlockDepth) {
    pack_block<Format>(kZeros, panels.word(row, col));
    if constexpr (Format::kBlockScales) write_unaligned(panels.block_scale(row, col), uint16_t{0});
  }
}

/// The 32 values of the block that starts at (row, col), padding included.
template <class Format>
void unpack_block(const Panels<Format>& panels, size_t row, size_t col, int8_t* values) noexcept {
  const std::byte* word = panels.word(row, col);
  for (size_t i = 0; i < kBlockDepth; i += Format::kWordDepth, word += kLineBytes) {
    const auto bits = read_unaligned<uint32_t>(word);
    QKERN_UNROLL
    for (size_t j = 0; j < Format::kWordDepth; ++j) {
      const auto stored = static_cast<int>(bits >> Format::bit_of(j) & (2 * Format::kOffset - 1));
      values[i + j] = static_cast<int8_t>(stored - Format::kOffset);
    }
  }
}

/// Calls `use(col, values, count)` for each block of a row.
template <class Format, class Use>
void for_each_block(const Panels<Format>& panels, size_t row, const Use& use) {
  for (size_t col = 0; col < panels.cols; col += kBlockDepth) {
    int8_t values[kBlockDepth];
    unpack_block(panels, row, col, values);
    use(col, values, std::min(kBlockDepth, panels.cols - col));
  }
}

inline void unpack_row(const Panels<RowInt8>& panels, size_t row, int8_t* out) noexcept {
  for_each_block(panels, row, [out](size_t col, const int8_t* values, size_t count) {
    std::memcpy(out + col, values, count);
  });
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
