// The packed layout of weights. Every tier reads the same one.
//
// A *panel* holds 16 weight rows, which are 16 columns of the output. Along k it is a run of
// *blocks* of 32 values, and a block is a run of *lines* of 64 bytes: one 32-bit word a row.
// So a vector load gives each lane its own output, and no kernel needs a horizontal sum.
//
//   8 bits: a word holds 4 consecutive values, one a byte.
//   4 bits: a word holds 8; byte i has value i in its low nibble and value i + 4 in its high one.
//
// Values are stored unsigned, as value + kOffset, because x86 multiplies unsigned by signed bytes.
// Rows and columns are padded with zero values to whole panels and blocks.
#pragma once

#include <bit>
#include <cstddef>

#include "qkern/detail/scalar.hpp"

namespace qkern::detail {

static_assert(std::endian::native == std::endian::little, "qkern needs a little-endian CPU");

inline constexpr size_t kPanelRows = 16;
inline constexpr size_t kBlockDepth = 32;
inline constexpr size_t kWordBytes = 4;
inline constexpr size_t kLineBytes = kPanelRows * kWordBytes;

template <int Bits, bool BlockScales>
struct WeightFormat {
  static constexpr int kBits = Bits;
  static constexpr int kOffset = 1 << (Bits - 1);
  static constexpr size_t kWordDepth = 32 / Bits;
  /// A word of zero values, which is also the mask of each value's top bit.
  static constexpr uint32_t kZeroWord = Bits == 8 ? 0x80808080 : 0x88888888;

  /// Whether each block starts with an f16 scale a row; otherwise a row has one f32 scale.
  static constexpr bool kBlockScales = BlockScales;
  static constexpr size_t kBlockHeaderBytes = BlockScales ? kPanelRows * sizeof(uint16_t) : 0;
  static constexpr size_t kBlockBytes = kBlockHeaderBytes + kBlockDepth / kWordDepth * kLineBytes;

  /// The most int8 activations that may share a scale.
  static constexpr size_t kLargestGroup = BlockScales ? kBlockDepth : 256;

  /// The lowest bit of a word's value `index`.
  QKERN_MEMBER static constexpr int bit_of(size_t index) noexcept {
    return static_cast<int>(index % 4 * 8 + index / 4 * 4);
  }

  /// The bytes of a panel's first `depth` values, padded to whole blocks.
  QKERN_MEMBER static constexpr size_t panel_bytes(size_t depth) noexcept {
    return divide_up(depth, kBlockDepth) * kBlockBytes;
  }
};

using RowInt8 = WeightFormat<8, false>;
using RowInt4 = WeightFormat<4, false>;
using BlockInt4 = WeightFormat<4, true>;

/// A packed matrix, without ownership.
template <class Format>
struct Panels {
  std::byte* data = nullptr;
  size_t rows = 0;
  size_t cols = 0;
  /// One a row, unless the format has block scales.
  const float* scales = nullptr;
  /// 8 bits only, one a padded row: minus the sum of the products of neighbouring stored values,
  /// modulo 2^32. It is the weights' share of Winograd's inner product.
  const uint32_t* pair_terms = nullptr;

  [[nodiscard]] QKERN_MEMBER size_t stride() const noexcept { return Format::panel_bytes(cols); }

  [[nodiscard]] QKERN_MEMBER std::byte* block(size_t row, size_t col) const noexcept {
    return data + row / kPanelRows * stride() + col / kBlockDepth * Format::kBlockBytes;
  }

  /// The word that holds the value at (row, col).
  [[nodiscard]] QKERN_MEMBER std::byte* word(size_t row, size_t col) const noexcept {
    return block(row, col) + Format::kBlockHeaderBytes +
           col % kBlockDepth / Format::kWordDepth * kLineBytes + row % kPanelRows * kWordBytes;
  }

  [[nodiscard]] QKERN_MEMBER std::byte* block_scale(size_t row, size_t col) const noexcept {
    return block(row, col) + row % kPanelRows * sizeof(uint16_t);
  }

  /// The scale of the value at (row, col).
  [[nodiscard]] QKERN_MEMBER float scale(size_t row, size_t col) const noexcept {
    if constexpr (Format::kBlockScales) {
      return half_to_float(read_unaligned<uint16_t>(block_scale(row, col)));
    } else {
      return scales[row];
    }
  }
};

}  // namespace qkern::detail
