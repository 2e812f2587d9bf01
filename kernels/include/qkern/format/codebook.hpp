// Codes from a codebook, as IQ1 to IQ3 have them. An *index* names an *entry* of a *grid*: the
// *levels* of 4 or 8 neighbouring weights. A weight's code is its level, plus 8 if its *sign* bit
// is set, so these formats' Values are a Table like any other.
//
// A grid (grids/) has kWidth, the levels to an entry, and kEntries, each with its levels side by
// side from the lowest bit.
#pragma once

#include <iterator>

#include "qkern/format/description.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

/// Eight weights, whose signs make a byte.
inline constexpr size_t kOctetDepth = 8;
inline constexpr int kSignCode = 8;

/// Values: the level's magnitude, negated if the sign is set.
template <int... kLevels>
using Mirrored = Table<kLevels..., -kLevels...>;

/// Values of IQ1, in eighths: -1, 0 or 1, moved up by an eighth, or down if the sign is set.
using ShiftedTernary = Table<-7, 1, 9, 0, 0, 0, 0, 0, -9, -1, 7, 0, 0, 0, 0, 0>;

/// Values of IQ2.
using ThreeMagnitudes = Mirrored<8, 25, 43, 0, 0, 0, 0, 0>;

constexpr int parity(int bits) noexcept {
  return __builtin_parity(static_cast<unsigned>(bits));
}

enum class SignKind {
  each,   ///< a bit for each weight
  even,   ///< seven bits to an octet, whose eighth makes the count of set ones even
  shared  ///< one bit for kDepth weights
};

template <SignKind Kind, class Numbers, size_t Depth = kOctetDepth>
struct Signs {
  static constexpr SignKind kKind = Kind;
  static constexpr size_t kDepth = Depth;  ///< the weights that one of the Numbers is for

  static uint8_t read(const std::byte* block, size_t octet) noexcept {
    const int bits = Numbers::read(block, octet * kOctetDepth / kDepth);
    if (kKind == SignKind::shared) return static_cast<uint8_t>(-bits);
    return static_cast<uint8_t>(kKind == SignKind::even ? bits | parity(bits) << 7 : bits);
  }

  static void write(std::byte* block, size_t octet, uint8_t signs) noexcept {
    Numbers::write(block, octet * kOctetDepth / kDepth, signs);
  }
};

/// Codes: `Indices` into a grid, and signs.
template <class TheGrid, class Indices, class TheSigns>
struct Codebook {
  using Grid = TheGrid;
  using Signs = TheSigns;
  static constexpr int kBits = 4;
  static constexpr int kIndexBits = Indices::kBits;
  static constexpr int kLevelBits = 16 / Grid::kWidth;
  static_assert(std::size(Grid::kEntries) == size_t{1} << kIndexBits);

  uint16_t indices[kDeepestBlock / Grid::kWidth];
  uint8_t signs[kDeepestBlock / kOctetDepth];

  static constexpr int level(size_t index, size_t i) noexcept {
    return Grid::kEntries[index] >> i * kLevelBits & ((1 << kLevelBits) - 1);
  }

  int operator[](size_t i) const noexcept {
    return level(indices[i / Grid::kWidth], i % Grid::kWidth) +
           (signs[i / kOctetDepth] >> i % kOctetDepth & 1) * kSignCode;
  }

  void read(const std::byte* __restrict block) noexcept {
    for (size_t i = 0; i < std::size(indices); ++i) {
      indices[i] = static_cast<uint16_t>(Indices::read(block, i));
    }
    for (size_t i = 0; i < std::size(signs); ++i) signs[i] = Signs::read(block, i);
  }

  void write(std::byte* block) const noexcept {
    for (size_t i = 0; i < std::size(indices); ++i) Indices::write(block, i, indices[i]);
    for (size_t i = 0; i < std::size(signs); ++i) Signs::write(block, i, signs[i]);
  }
};

template <class F>
concept HasCodebook = Indirect<F> && requires {
  typename F::Codes::Grid;
};

}  // namespace qkern::detail::inline QKERN_FLAGS
