// A group's codes and sub-scales in registers, for kRows neighbouring rows. Their numbers lie side
// by side in a panel, so with 4 rows each line is one 16-byte load. Each kind of Codes has:
//
//   load(block, group, first_row)
//   codes(row, quad)                 one a byte
//   sub_scale(row, span)
#pragma once

#include <type_traits>

#include <qkern/format/list.hpp>

#include "kernels/chunks.hpp"

namespace qkern::gpu::kernels {

namespace cpu = qkern::detail;

inline constexpr unsigned kPanelRows = cpu::kPanelRows;
inline constexpr unsigned kGroupDepth = cpu::kGroupDepth;
inline constexpr std::uint32_t kEachByte = 0x01010101;

// One number for each of kRows rows.
template <class T, unsigned kRows>
class ForRows {
  static constexpr bool kFillsAWord = sizeof(T) * kRows >= 4;
  static constexpr unsigned kPerWord = kFillsAWord ? 4 / sizeof(T) : 1;
  using Word = std::conditional_t<kFillsAWord, std::uint32_t, T>;
  using Words = Pack<Word, kRows / kPerWord>;

 public:
  __device__ __forceinline__ void load(const std::byte* panel_line, std::size_t first_row) {
    words_ = *reinterpret_cast<const Words*>(panel_line + first_row % kPanelRows * sizeof(T));
  }

  __device__ __forceinline__ T operator[](unsigned row) const {
    return static_cast<T>(words_[row / kPerWord] >> (row % kPerWord * 8 * sizeof(T)));
  }

 private:
  Words words_{};
};

template <class F, unsigned kRows>
class GroupCodes {
  using Packed = cpu::PackedBlock<F>;
  using Layout = typename Packed::Layout;
  static constexpr unsigned kSpans = kGroupDepth / F::Scales::kSpan;

 public:
  __device__ __forceinline__ void load(const std::byte* block, std::size_t group, std::size_t row) {
#pragma unroll
    for (unsigned line = 0; line < F::Codes::kBits; ++line) {
      lines_[line].load(block + Packed::codes_at(group) + line * cpu::kLineBytes, row);
    }
    if constexpr (F::Scales::kHasSubScales) {
#pragma unroll
      for (unsigned i = 0; i < kSpans; ++i) {
        sub_scales_[i].load(block + Packed::sub_scales_at(group * kSpans + i), row);
      }
    }
  }

  __device__ __forceinline__ std::uint32_t codes(unsigned row, unsigned quad) const {
    constexpr Pieces kPieces = pieces();
    std::uint32_t codes = 0;
#pragma unroll
    for (unsigned i = 0; i < Layout::kMostPieces; ++i) {
      const cpu::Piece piece = kPieces.of[quad][i];
      codes |= lines_[piece.line][row] >> (piece.from - piece.to) & piece.mask();
    }
    return codes;
  }

  __device__ __forceinline__ int sub_scale(unsigned row, unsigned span) const {
    const int sub = sub_scales_[span][row];
    return Packed::kSubsShareAByte ? sub & 15 : sub;
  }

 private:
  // As a table, since hipcc would work them out at run time.
  struct Pieces {
    cpu::Piece of[cpu::kGroupQuads][Layout::kMostPieces];
  };

  static constexpr Pieces pieces() {
    Pieces all{};
    for (std::size_t quad = 0; quad < cpu::kGroupQuads; ++quad) {
      for (std::size_t i = 0; i < Layout::kMostPieces; ++i) {
        if (quad >= Layout::kWholeQuads) all.of[quad][i] = Layout::spare(quad, i);
      }
      if (quad < Layout::kWholeQuads) all.of[quad][0] = Layout::whole(quad);
    }
    return all;
  }

  ForRows<std::uint32_t, kRows> lines_[F::Codes::kBits];
  ForRows<std::int8_t, kRows> sub_scales_[kSpans];
};

// The device's own copies of the CPU's tables.
static __device__ const cpu::DigitPlaces kDigitPlaces;
template <class Grid>
static __device__ const cpu::ShortTable<std::size(Grid::kEntries)> kTileEntries =
    cpu::kTileEntries<Grid>;

template <cpu::HasDigits F, unsigned kRows>
class GroupCodes<F, kRows> {
 public:
  __device__ __forceinline__ void load(const std::byte* block, std::size_t group, std::size_t row) {
#pragma unroll
    for (unsigned quad = 0; quad < cpu::kGroupQuads; ++quad) {
      const cpu::DigitPlace place = kDigitPlaces.of[group * cpu::kGroupQuads + quad];
      words_[quad].load(block + cpu::PackedBlock<F>::word_at(place.word), row);
      powers_[quad] = place.powers & 0xffff;
    }
  }

  __device__ __forceinline__ std::uint32_t codes(unsigned row, unsigned quad) const {
    constexpr std::uint32_t kEven = 0x00ff00ff;
    const std::uint32_t even = (words_[quad][row] & kEven) * powers_[quad] & kEven;
    const std::uint32_t odd = (words_[quad][row] >> 8 & kEven) * powers_[quad] & kEven;
    return (even * 3 >> 8 & kEven) | (odd * 3 & ~kEven);
  }

 private:
  ForRows<std::uint32_t, kRows> words_[cpu::kGroupQuads];
  std::uint32_t powers_[cpu::kGroupQuads] = {};
};

template <cpu::HasCodebook F, unsigned kRows>
class GroupCodes<F, kRows> {
  using Packed = cpu::PackedBlock<F>;
  using Grid = typename F::Codes::Grid;

 public:
  __device__ __forceinline__ void load(const std::byte* block, std::size_t group, std::size_t row) {
    const std::byte* const at = block + Packed::group_at(group);
#pragma unroll
    for (unsigned line = 0; line < Packed::kIndices / 4; ++line) {
      lows_[line].load(at + line * cpu::kLineBytes, row);
    }
    if constexpr (Packed::kSharedSigns == 0) signs_.load(at + Packed::kSignsAt, row);
    if constexpr (Packed::kSideBytes >= 2) side_shorts_.load(at + Packed::kSideShortsAt, row);
    if constexpr (Packed::kSideBytes % 2 != 0) side_bytes_.load(at + Packed::kSideBytesAt, row);
  }

  __device__ __forceinline__ std::uint32_t codes(unsigned row, unsigned quad) const {
    constexpr unsigned kLevelBits = F::Codes::kLevelBits;
    const unsigned i = quad * 4 / unsigned{Grid::kWidth};
    const auto low_at = static_cast<unsigned>(Packed::low_byte_at(i));
    const std::uint32_t low = lows_[low_at / cpu::kLineBytes][row] >> low_at % 4 * 8 & 0xff;
    const std::uint32_t high =
        side(row) >> Packed::high_bits_at(i) & Packed::low_bits(Packed::kHighBits);
    const std::uint32_t entry = kTileEntries<Grid>.shorts[high << 8 | low];
    const std::uint32_t levels = (entry | entry >> kLevelBits << 16) >> quad * 4 % Grid::kWidth;
    return (levels & Packed::low_bits(kLevelBits) * kEachByte) | signs(row, quad) * cpu::kSignCode;
  }

  __device__ __forceinline__ int sub_scale(unsigned row, unsigned span) const {
    return F::Scales::sub_of(static_cast<int>(side(row) >> span * Packed::kSubBits &
                                              Packed::low_bits(Packed::kSubBits)));
  }

 private:
  // The side's bits that are kept among the signs: each octet's parity.
  __device__ __forceinline__ std::uint32_t parities(unsigned row) const {
    std::uint32_t odd = signs_[row] ^ signs_[row] >> 16;
    odd ^= odd >> 8;
    return (odd ^ odd >> 4) & Packed::low_bits(Packed::kAmongSigns);
  }

  __device__ __forceinline__ std::uint32_t side(unsigned row) const {
    const std::uint32_t rest =
        std::uint32_t{side_bytes_[row]} << Packed::kSideBytes / 2 * 16 | side_shorts_[row];
    return rest << Packed::kAmongSigns | parities(row);
  }

  // One a byte.
  __device__ __forceinline__ std::uint32_t signs(unsigned row, unsigned quad) const {
    if constexpr (Packed::kSharedSigns != 0) {
      return (side(row) >> (Packed::kSharedSignsAt + quad / 2 % Packed::kSharedSigns) & 1) *
             kEachByte;
    } else {
      return (signs_[row] ^ parities(row)) >> (quad / 2 + quad % 2 * 4) & kEachByte;
    }
  }

  ForRows<std::uint32_t, kRows> lows_[Packed::kIndices / 4];
  ForRows<std::uint32_t, kRows> signs_;
  ForRows<std::uint16_t, kRows> side_shorts_;
  ForRows<std::uint8_t, kRows> side_bytes_;
};

}  // namespace qkern::gpu::kernels
