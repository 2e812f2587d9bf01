// The packed layout of weights, as far as it is the same for every format. Every tier reads it.
//
// A *panel* holds 16 weight rows, which are 16 columns of the output. It is made of *lines* of 64
// bytes, one 32-bit word a row, so a vector load gives each lane its own output and no kernel needs
// a horizontal sum. Along k, a *quad* is 4 values, one for each byte of a word, and a *group* is
// the 32 values whose int8 activations share a scale. format/packing.hpp has the rest.
//
// Rows and columns are padded with zero weights to whole panels and groups.
#pragma once

#include <bit>
#include <cstddef>

#include "qkern/base/scalar.hpp"

namespace qkern::detail::inline QKERN_RELEASE {

static_assert(std::endian::native == std::endian::little, "qkern needs a little-endian CPU");

inline constexpr size_t kPanelRows = 16;
inline constexpr size_t kQuadDepth = 4;
inline constexpr size_t kGroupDepth = 32;
inline constexpr size_t kGroupQuads = kGroupDepth / kQuadDepth;
inline constexpr size_t kDeepestBlock = 256;  ///< every format's block divides it
inline constexpr size_t kWordBytes = 4;
inline constexpr size_t kLineBytes = kPanelRows * kWordBytes;

/// A packed matrix, without ownership.
struct Panels {
  std::byte* data;
  size_t rows;
  size_t cols;
  size_t group_bytes;  ///< of one panel, with their share of the scales
  size_t stride;       ///< between panels
  /// One a row, for the formats that have no other scale.
  float* scales;
  /// row_int8 only, one a padded row: minus the sum of the products of neighbouring codes, modulo
  /// 2^32. It is the weights' share of Winograd's inner product.
  uint32_t* pair_terms;

  /// The block of `row`'s panel that starts at `col`.
  [[nodiscard]] QKERN_MEMBER std::byte* block(size_t row, size_t col) const noexcept {
    return data + row / kPanelRows * stride + col / kGroupDepth * group_bytes;
  }

  /// `count` rows from `first`, which starts a panel.
  [[nodiscard]] QKERN_MEMBER Panels part(size_t first, size_t count) const noexcept {
    return {block(first, 0),
            count,
            cols,
            group_bytes,
            stride,
            scales != nullptr ? scales + first : nullptr,
            pair_terms != nullptr ? pair_terms + first : nullptr};
  }
};

/// A table of 16-bit numbers, whole and as their two bytes, for tiers that look up either.
template <size_t kCount>
struct alignas(kLineBytes) ShortTable {
  uint16_t shorts[kCount];
  uint8_t low_bytes[kCount];
  uint8_t high_bytes[kCount];
};

/// 32 activations as int8. They depend neither on the weights nor on the other rows.
struct QuantizedGroup {
  int8_t values[kGroupDepth];
  float scale;  ///< NaN if an activation is not finite, which marks every output of their row
};

}  // namespace qkern::detail::inline QKERN_RELEASE
