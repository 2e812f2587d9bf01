// A block in a panel: where its 16 rows' numbers go, and how they get there and back.
//
//   scales | minima | sub-scales and sub-minima, span by span | codes, group by group
//
// A group of B-bit codes is B lines. Codes stay unsigned, because x86 multiplies unsigned by signed
// bytes. Each byte of a word holds as many whole codes as fit, from one quad after another; the
// quads that are left over are pieced together from the bits to spare.
#pragma once

#include <algorithm>
#include <cstring>

#include "qkern/format/description.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

/// Some bits of a quad's four codes.
struct Piece {
  size_t line;  ///< of the group
  int from;     ///< the lowest bit in each byte of the word
  int to;       ///< the lowest bit in each code; never above `from`
  int bits;

  /// The piece's bits in a quad.
  [[nodiscard]] constexpr uint32_t mask() const noexcept {
    return (((1U << bits) - 1) << to) * 0x01010101U;
  }
};

template <int kBits>
struct CodeLayout {
  static constexpr size_t kPerByte = 8 / kBits;
  static constexpr size_t kWholeQuads = kPerByte * kBits;
  static constexpr int kSpareBits = 8 % kBits;
  static constexpr size_t kMostPieces = kBits == 7 ? 7 : 3;

  static constexpr Piece whole(size_t quad) noexcept {
    return {quad / kPerByte, static_cast<int>(quad % kPerByte) * kBits, 0, kBits};
  }

  /// Piece `index` of a quad that is not whole. It may be no bits.
  static constexpr Piece spare(size_t quad, size_t index) noexcept {
    const int quad_start = static_cast<int>(quad - kWholeQuads) * kBits;
    const size_t line = static_cast<size_t>(quad_start / std::max(kSpareBits, 1)) + index;
    const int line_start = static_cast<int>(line) * kSpareBits;
    const int start = std::max(quad_start, line_start);
    const int end = std::min(quad_start + kBits, line_start + kSpareBits);
    if (end <= start) return {0, 0, 0, 0};
    return {line, 8 - kSpareBits + start - line_start, start - quad_start, end - start};
  }

  /// Calls `use(quad, piece)` for every piece of a group.
  template <class Use>
  [[gnu::always_inline]] static void for_each_piece(const Use& use) noexcept {
    QKERN_UNROLL
    for (size_t quad = 0; quad < kWholeQuads; ++quad) use(quad, whole(quad));
    QKERN_UNROLL
    for (size_t quad = kWholeQuads; quad < kGroupQuads; ++quad) {
      QKERN_UNROLL
      for (size_t i = 0; i < kMostPieces; ++i) use(quad, spare(quad, i));
    }
  }

  /// `word` is a row's first in the group.
  [[gnu::always_inline]] static void pack(const uint8_t* codes, std::byte* word) noexcept {
    uint32_t words[kBits] = {};
    for_each_piece([&](size_t quad, Piece piece) {
      words[piece.line] |= (read_unaligned<uint32_t>(codes + quad * kQuadDepth) & piece.mask())
                           << (piece.from - piece.to);
    });
    QKERN_UNROLL
    for (size_t line = 0; line < kBits; ++line) {
      write_unaligned(word + line * kLineBytes, words[line]);
    }
  }

  static void unpack(const std::byte* word, uint8_t* codes) noexcept {
    uint32_t quads[kGroupQuads] = {};
    for_each_piece([&](size_t quad, Piece piece) {
      const auto bits = read_unaligned<uint32_t>(word + piece.line * kLineBytes);
      quads[quad] |= bits >> (piece.from - piece.to) & piece.mask();
    });
    std::memcpy(codes, quads, sizeof quads);
  }
};

/// The offsets in a panel's block, each for its first row.
template <Quantized F>
struct PackedBlock {
  using Scales = typename F::Scales;
  using Layout = CodeLayout<F::Codes::kBits>;
  static_assert(kDeepestBlock % F::kDepth == 0);
  static constexpr size_t kGroups = F::kDepth / kGroupDepth;
  static constexpr size_t kSpans = Block<F>::kSpans;

  /// A byte each would cost such a format a fifth of its size.
  static constexpr bool kSubsShareAByte = [] {
    if constexpr (Scales::kHasSubScales) return Scales::kHasMinimum && Scales::SubCodes::kBits <= 4;
    return false;
  }();
  static constexpr size_t kSubBytes = !Scales::kHasSubScales                    ? 0
                                      : Scales::kHasMinimum && !kSubsShareAByte ? 2
                                                                                : 1;

  static constexpr size_t kMinimaAt = kPanelRows * Scales::kScaleBytes;
  static constexpr size_t kSubsAt = kMinimaAt + (Scales::kHasMinimum ? 2 * kPanelRows : 0);
  static constexpr size_t kCodesAt = kSubsAt + kSpans * kSubBytes * kPanelRows;
  static constexpr size_t kBytes = kCodesAt + kGroups * F::Codes::kBits * kLineBytes;

  static constexpr size_t sub_scales_at(size_t span) noexcept {
    return kSubsAt + span * kSubBytes * kPanelRows;
  }
  static constexpr size_t sub_minima_at(size_t span) noexcept {
    return sub_scales_at(span) + (kSubBytes - 1) * kPanelRows;
  }
  static constexpr size_t codes_at(size_t group) noexcept {
    return kCodesAt + group * F::Codes::kBits * kLineBytes;
  }

  /// `lane` is the row's place in its panel.
  static void pack(const Block<F>& block, std::byte* __restrict to, size_t lane) noexcept {
    std::memcpy(to + lane * Scales::kScaleBytes, &block.scale_bits, Scales::kScaleBytes);
    if constexpr (Scales::kHasMinimum)
      write_unaligned(to + kMinimaAt + 2 * lane, block.minimum_bits);
    QKERN_UNROLL
    for (size_t span = 0; span < (Scales::kHasSubScales ? kSpans : 0); ++span) {
      const int shared = kSubsShareAByte ? block.sub_minima[span] << 4 : 0;
      to[sub_scales_at(span) + lane] = static_cast<std::byte>(block.sub_scales[span] | shared);
      if constexpr (kSubBytes == 2) {
        to[sub_minima_at(span) + lane] = static_cast<std::byte>(block.sub_minima[span]);
      }
    }
    for (size_t group = 0; group < kGroups; ++group) {
      Layout::pack(block.codes + group * kGroupDepth, to + codes_at(group) + lane * kWordBytes);
    }
  }

  static Block<F> unpack(const std::byte* from, size_t lane) noexcept {
    Block<F> block{};
    std::memcpy(&block.scale_bits, from + lane * Scales::kScaleBytes, Scales::kScaleBytes);
    if constexpr (Scales::kHasMinimum) {
      block.minimum_bits = read_unaligned<uint16_t>(from + kMinimaAt + 2 * lane);
    }
    for (size_t span = 0; span < (Scales::kHasSubScales ? kSpans : 0); ++span) {
      const int scale = std::to_integer<int>(from[sub_scales_at(span) + lane]);
      const int minimum = std::to_integer<int>(from[sub_minima_at(span) + lane]);
      block.sub_scales[span] = static_cast<int8_t>(kSubsShareAByte ? scale & 15 : scale);
      block.sub_minima[span] = static_cast<int8_t>(kSubsShareAByte ? minimum >> 4 : minimum);
    }
    for (size_t group = 0; group < kGroups; ++group) {
      Layout::unpack(from + codes_at(group) + lane * kWordBytes, block.codes + group * kGroupDepth);
    }
    return block;
  }
};

/// The block of `row` that starts at `col`.
template <Quantized F>
Block<F> unpack_block(const Panels& panels, size_t row, size_t col) noexcept {
  return PackedBlock<F>::unpack(panels.block(row, col), row % kPanelRows);
}

/// Packs `count` values of a row from `col`, the start of a group, and pads their last group.
template <RowScaled F>
void pack_values(const int8_t* values, size_t count, const Panels& panels, size_t row,
                 size_t col) noexcept {
  std::byte* word = panels.block(row, col) + row % kPanelRows * kWordBytes;
  const auto pack_group = [&word](const int8_t* group) {
    uint8_t codes[kGroupDepth];
    for (size_t i = 0; i < kGroupDepth; ++i) {
      codes[i] = static_cast<uint8_t>(group[i] + F::Values::kOffset);
    }
    PackedBlock<F>::Layout::pack(codes, word);
    word += PackedBlock<F>::kBytes;
  };
  for (; count >= kGroupDepth; count -= kGroupDepth, values += kGroupDepth) pack_group(values);
  if (count == 0) return;
  int8_t padded[kGroupDepth] = {};
  std::memcpy(padded, values, count);
  pack_group(padded);
}

/// Calls `use(col, value)` for each value of a row.
template <RowScaled F, class Use>
void for_each_value(const Panels& panels, size_t row, const Use& use) {
  for (size_t col = 0; col < panels.cols; col += kGroupDepth) {
    const Block<F> block = unpack_block<F>(panels, row, col);
    const size_t count = std::min(kGroupDepth, panels.cols - col);
    for (size_t i = 0; i < count; ++i) use(col + i, static_cast<int8_t>(block.value(i)));
  }
}

}  // namespace qkern::detail::inline QKERN_FLAGS
