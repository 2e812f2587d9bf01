// A block of a codebook format in a panel. It keeps the file's indices, so tiles look them up.
//
//   scales | group by group: the indices' low bytes | signs | the side's low 16 bits | its others
//
// A row's *side* has a group's remaining bits. From the lowest: the code of each sub-scale, the
// indices' high bits, and the shared signs. Even signs leave four bits of their word free, and the
// side's lowest four go there.
//
// Tiles look up a *pair* of neighbouring indices in the two halves of a word. What they make of an
// octet is a word of eight 4-bit codes: a line of a 4-bit format.
#pragma once

#include <array>

#include "qkern/format/codebook.hpp"
#include "qkern/format/packing.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

/// A grid's entries, with each level where a few shifts take it to its place in a line.
template <class Grid>
constexpr auto tile_entries() noexcept {
  constexpr size_t kLevelBits = 16 / Grid::kWidth;
  ShortTable<std::size(Grid::kEntries)> table{};
  for (size_t index = 0; index < std::size(Grid::kEntries); ++index) {
    int entry = 0;
    for (size_t i = 0; i < Grid::kWidth; ++i) {
      const int level = Grid::kEntries[index] >> i * kLevelBits & ((1 << kLevelBits) - 1);
      entry |= level << (i % 2 * 8 + i / 2 % 2 * kLevelBits + i / 4 * 4);
    }
    table.shorts[index] = static_cast<uint16_t>(entry);
    table.low_bytes[index] = static_cast<uint8_t>(entry);
    table.high_bytes[index] = static_cast<uint8_t>(entry >> 8);
  }
  return table;
}

template <class Grid>
inline constexpr auto kTileEntries = tile_entries<Grid>();

template <HasCodebook F>
struct PackedBlock<F> {
  using Scales = typename F::Scales;
  using Codes = typename F::Codes;
  using Layout = CodeLayout<Codes::kBits>;
  static constexpr SignKind kSignKind = Codes::Signs::kKind;
  static constexpr size_t kGroups = F::kDepth / kGroupDepth;

  // Of a group.
  static constexpr size_t kOctets = kGroupDepth / kOctetDepth;
  static constexpr size_t kIndices = kGroupDepth / Codes::Grid::kWidth;
  static constexpr size_t kPairs = kIndices / 2;
  static constexpr size_t kSubs = kGroupDepth / Scales::kSpan;
  static constexpr size_t kSharedSigns =
      kSignKind == SignKind::shared ? kGroupDepth / Codes::Signs::kDepth : 0;

  // Bits of the side.
  static constexpr int kSubBits = Scales::SubCodes::kBits;
  static constexpr int kHighBits = Codes::kIndexBits - 8;
  static constexpr int kHighsAt = kSubs * kSubBits;
  static constexpr int kSharedSignsAt = kHighsAt + kIndices * kHighBits;
  static constexpr int kAmongSigns = kSignKind == SignKind::even ? 4 : 0;
  static constexpr size_t kSideBytes = divide_up(kSharedSignsAt + kSharedSigns - kAmongSigns, 8);

  // Offsets in a group.
  static constexpr size_t kSignsAt = kIndices * kPanelRows;
  static constexpr size_t kSideShortsAt = kSignsAt + (kSharedSigns == 0 ? kLineBytes : 0);
  static constexpr size_t kSideBytesAt = kSideShortsAt + kSideBytes / 2 * 2 * kPanelRows;
  static constexpr size_t kGroupBytes = kSideShortsAt + kSideBytes * kPanelRows;

  static constexpr size_t group_at(size_t group) noexcept {
    return kPanelRows * Scales::kScaleBytes + group * kGroupBytes;
  }
  static constexpr size_t kBytes = group_at(kGroups);

  /// Where index `i` of a group has its low byte, and its high bits in the side.
  static constexpr size_t low_byte_at(size_t i) noexcept {
    return i / 4 * kLineBytes + i % 2 * 2 + i / 2 % 2;
  }
  static constexpr int high_bits_at(size_t i) noexcept {
    return kHighsAt + static_cast<int>(i % 2 * kPairs + i / 2) * kHighBits;
  }

  static void pack(const Block<F>& block, std::byte* __restrict to, size_t lane) noexcept {
    write_unaligned(to + 2 * lane, block.scale_bits);
    for (size_t group = 0; group < kGroups; ++group) {
      std::byte* const at = to + group_at(group);
      const uint8_t* const signs = block.codes.signs + group * kOctets;
      uint32_t side = 0;
      for (size_t i = 0; i < kSubs; ++i) {
        side |= static_cast<uint32_t>(Scales::code_of(block.sub_scales[group * kSubs + i]))
                << i * kSubBits;
      }
      QKERN_UNROLL
      for (size_t i = 0; i < kIndices; ++i) {
        const uint32_t index = block.codes.indices[group * kIndices + i];
        at[low_byte_at(i) + lane * kWordBytes] = static_cast<std::byte>(index);
        side |= index >> 8 << high_bits_at(i);
      }
      if constexpr (kSharedSigns != 0) {
        for (size_t i = 0; i < kSharedSigns; ++i) side |= (signs[i] & 1U) << (kSharedSignsAt + i);
      } else {
        uint32_t word = 0;
        for (size_t octet = 0; octet < kOctets; ++octet) word |= spread(signs[octet]) << octet;
        write_unaligned(at + kSignsAt + lane * kWordBytes, word ^ (side & low_bits(kAmongSigns)));
      }
      side >>= kAmongSigns;
      if constexpr (kSideBytes >= 2) {
        write_unaligned(at + kSideShortsAt + 2 * lane, static_cast<uint16_t>(side));
        side >>= 16;
      }
      if constexpr (kSideBytes % 2 != 0) at[kSideBytesAt + lane] = static_cast<std::byte>(side);
    }
  }

  static Block<F> unpack(const std::byte* from, size_t lane) noexcept {
    Block<F> block{};
    block.scale_bits = read_unaligned<uint16_t>(from + 2 * lane);
    for (size_t group = 0; group < kGroups; ++group) {
      const std::byte* const at = from + group_at(group);
      uint8_t* const signs = block.codes.signs + group * kOctets;
      uint32_t side = kSideBytes % 2 != 0 ? std::to_integer<uint32_t>(at[kSideBytesAt + lane]) : 0;
      if (kSideBytes >= 2)
        side = side << 16 | read_unaligned<uint16_t>(at + kSideShortsAt + 2 * lane);
      side <<= kAmongSigns;
      for (size_t octet = 0; octet < kOctets; ++octet) {
        if constexpr (kSharedSigns != 0) {
          signs[octet] = (side >> (kSharedSignsAt + octet % kSharedSigns) & 1) != 0 ? 0xff : 0;
        } else {
          const uint8_t bits =
              collect(read_unaligned<uint32_t>(at + kSignsAt + lane * kWordBytes) >> octet);
          // An odd count means that the side's bit turned the first sign over.
          const uint32_t is_odd = kAmongSigns != 0 ? static_cast<uint32_t>(parity(bits)) : 0;
          signs[octet] = static_cast<uint8_t>(bits ^ is_odd);
          side |= is_odd << octet;
        }
      }
      for (size_t i = 0; i < kSubs; ++i) {
        const auto code = static_cast<int>(side >> i * kSubBits & low_bits(kSubBits));
        block.sub_scales[group * kSubs + i] = static_cast<int8_t>(Scales::sub_of(code));
      }
      for (size_t i = 0; i < kIndices; ++i) {
        block.codes.indices[group * kIndices + i] = static_cast<uint16_t>(
            (side >> high_bits_at(i) & low_bits(kHighBits)) << 8 |
            std::to_integer<uint32_t>(at[low_byte_at(i) + lane * kWordBytes]));
      }
    }
    return block;
  }

  static constexpr uint32_t low_bits(int count) noexcept { return (1U << count) - 1; }

 private:
  /// Each of an octet's bits to the lowest of the nibble that its weight has in a line, and back.
  static uint32_t spread(uint32_t bits) noexcept {
    constexpr uint32_t kBitsToBytes = 0x00204081;
    return ((bits & 15) * kBitsToBytes & 0x01010101) | ((bits >> 4) * kBitsToBytes & 0x01010101)
                                                           << 4;
  }
  static uint8_t collect(uint32_t word) noexcept {
    return static_cast<uint8_t>((word & 0x11111111) * 0x01020408U >> 24);
  }
};

}  // namespace qkern::detail::inline QKERN_FLAGS
