// The first step of decoding: a packed block's codes as vectors. Vector `v` of a tile has the
// weights of kLanes neighbouring outputs. Groups and spans are counted from the start of the block,
// and quads from that of their group. Each kind of Codes has a CodeReader with:
//
//   enter<vectors>(group)    does what a group's quads share; it comes before the next two
//   codes(v, group, quad)    one a byte, doubled as the Values ask
//   sub_scales(v, span)

inline constexpr size_t kPanelVectors = kPanelRows / kLanes;

/// Vector `v`'s part of something that starts at `offset` of each block, `kBytes` bytes a row.
template <size_t kBytes>
QKERN_INLINE const std::byte* lanes_at(PanelCursor panels, size_t v, size_t offset) noexcept {
  return panels[v / kPanelVectors] + offset + v % kPanelVectors * kLanes * kBytes;
}

/// The `mask` of words whose bits have moved `up`, or down if that is negative.
QKERN_INLINE I32 moved_bits(I32 words, int up, uint32_t mask) noexcept {
  return (up > 0 ? shift_left(words, up) : words >> -up) & splat(static_cast<int32_t>(mask));
}

template <Quantized F>
class CodeReader {
 public:
  QKERN_INLINE explicit CodeReader(PanelCursor panels) noexcept : panels_(panels) {}

  template <size_t kVectors>
  QKERN_INLINE static void enter(size_t /*group*/) noexcept {}

  [[nodiscard]] QKERN_INLINE I32 codes(size_t v, size_t group, size_t quad) const noexcept {
    if constexpr (Layout::kSpareBits != 0) {
      if (quad >= Layout::kWholeQuads) {
        I32 joined = splat(0);
        QKERN_UNROLL
        for (size_t i = 0; i < Layout::kMostPieces; ++i) {
          joined = joined | bits_of(v, group, Layout::spare(quad, i));
        }
        return joined;
      }
    }
    return bits_of(v, group, Layout::whole(quad));
  }

  [[nodiscard]] QKERN_INLINE I32 sub_scales(size_t v, size_t span) const noexcept {
    const I32 subs = load_bytes(lanes_at<1>(panels_, v, Packed::sub_scales_at(span)));
    return Packed::kSubsShareAByte ? subs & splat(15) : subs;
  }

 protected:
  [[nodiscard]] QKERN_INLINE I32 line(size_t v, size_t group, size_t index) const noexcept {
    return load(lanes_at<kWordBytes>(panels_, v, Packed::codes_at(group) + index * kLineBytes));
  }

  PanelCursor panels_;

 private:
  using Packed = PackedBlock<F>;
  using Layout = typename Packed::Layout;

  [[nodiscard]] QKERN_INLINE I32 bits_of(size_t v, size_t group, Piece piece) const noexcept {
    constexpr int kDoublings = F::Values::kDoublings;
    return moved_bits(line(v, group, piece.line), piece.to + kDoublings - piece.from,
                      piece.mask() << kDoublings);
  }
};

template <HasDigits F>
class CodeReader<F> {
 public:
  QKERN_INLINE explicit CodeReader(PanelCursor panels) noexcept : panels_(panels) {}

  template <size_t kVectors>
  QKERN_INLINE static void enter(size_t /*group*/) noexcept {}

  [[nodiscard]] QKERN_INLINE I32 codes(size_t v, size_t group, size_t quad) const noexcept {
    const DigitPlace& place = kDigitPlaces.of[group * kGroupQuads + quad];
    const I32 word = load(lanes_at<kWordBytes>(panels_, v, PackedBlock<F>::word_at(place.word)));
    // Each byte times the power, in the high half of a short, is a fraction whose third is the
    // digit.
    const I32 powers = splat(static_cast<int32_t>(place.powers));
    const I32 even = multiply_shorts(shift_left(word, 8) & splat(kHighBytes), powers);
    const I32 odd = multiply_shorts(word & splat(kHighBytes), powers);
    return multiply_high(even, splat(0x00030003)) |
           shift_left(multiply_high(odd, splat(0x00030003)), 8);
  }

 protected:
  PanelCursor panels_;

 private:
  static constexpr int32_t kHighBytes = ~0x00ff00ff;
};

/// Entering a group turns it into the four lines of a 4-bit format.
template <HasCodebook F>
class CodeReader<F> {
 public:
  QKERN_INLINE explicit CodeReader(PanelCursor panels) noexcept : panels_(panels) {}

  /// All vectors are looked up together: they share the table's loads, and hide each other's waits.
  template <size_t kVectors>
  QKERN_INLINE void enter(size_t group) noexcept {
    const size_t at = Packed::group_at(group);
    I32 signs[kVectors];
    I32 entries[kVectors * Packed::kPairs];
    QKERN_UNROLL
    for (size_t v = 0; v < kVectors; ++v) {
      signs[v] = read_signs_and_side(v, at);
      read_indices(v, at, entries + v * Packed::kPairs);
    }
    look_up_shorts(kTileEntries<Grid>, entries);
    QKERN_UNROLL
    for (size_t i = 0; i < kVectors * Packed::kOctets; ++i) {
      const size_t v = i % kVectors, octet = i / kVectors;
      const int up = Packed::kSharedSigns == 1 ? 0 : 3 - static_cast<int>(octet);
      lines_[v][octet] = select_bits(~0x77777777, shift_left(signs[v], up),
                                     levels(entries + v * Packed::kPairs, octet));
    }
  }

  [[nodiscard]] QKERN_INLINE I32 codes(size_t v, size_t /*group*/, size_t quad) const noexcept {
    // Levels of two bits leave the third to whatever was beside them.
    constexpr uint32_t kMask = Grid::kWidth == kOctetDepth ? 0x0b0b0b0b : 0x0f0f0f0f;
    return moved_bits(lines_[v][quad / 2], quad % 2 == 0 ? 0 : -4, kMask);
  }

  [[nodiscard]] QKERN_INLINE I32 sub_scales(size_t v, size_t span) const noexcept {
    const int bit = static_cast<int>(span % Packed::kSubs) * Packed::kSubBits;
    return moved_bits(sides_[v], 1 - bit, Packed::low_bits(Packed::kSubBits) << 1) | splat(1);
  }

 protected:
  PanelCursor panels_;

 private:
  using Packed = PackedBlock<F>;
  using Grid = typename F::Codes::Grid;
  static constexpr size_t kMostVectors = 4;

  /// Those of `mask` from `chosen`, and the rest from `others`.
  QKERN_INLINE static I32 select_bits(int32_t mask, I32 chosen, I32 others) noexcept {
    return others ^ ((others ^ chosen) & splat(mask));
  }

  /// In each nibble of the result, bit i is the sign that a weight of octet i has there.
  QKERN_INLINE I32 read_signs_and_side(size_t v, size_t at) noexcept {
    I32 side = splat(0);
    if constexpr (Packed::kSideBytes % 2 != 0) {
      side = shift_left(load_bytes(lanes_at<1>(panels_, v, at + Packed::kSideBytesAt)),
                        Packed::kSideBytes / 2 * 16 + Packed::kAmongSigns);
    }
    if constexpr (Packed::kSideBytes >= 2) {
      static_assert(Packed::kAmongSigns == 0);
      side = side | load_shorts(lanes_at<2>(panels_, v, at + Packed::kSideShortsAt));
    }
    sides_[v] = side;
    if constexpr (Packed::kSharedSigns == 1) {
      return shift_left(side, 31 - Packed::kSharedSignsAt) >> 31;
    } else if constexpr (Packed::kSharedSigns != 0) {
      return wrapping_multiply(moved_bits(side, -Packed::kSharedSignsAt, 15), splat(0x11111111));
    }
    const I32 signs = load(lanes_at<kWordBytes>(panels_, v, at + Packed::kSignsAt));
    if constexpr (Packed::kAmongSigns == 0) return signs;
    I32 odd = signs ^ signs >> 16;
    odd = odd ^ odd >> 8;
    odd = (odd ^ odd >> 4) & splat(15);
    sides_[v] = side | odd;
    return signs ^ odd;
  }

  QKERN_INLINE void read_indices(size_t v, size_t at, I32* pairs) const noexcept {
    // Each half of a word gets the high bits of its own indices, at its start.
    constexpr int kHalfBits = Packed::kPairs * Packed::kHighBits;
    const I32 highs = select_bits(0xffff, sides_[v] >> Packed::kHighsAt,
                                  shift_left(sides_[v], 16 - Packed::kHighsAt - kHalfBits));
    QKERN_UNROLL
    for (size_t pair = 0; pair < Packed::kPairs; ++pair) {
      const I32 lows = load(lanes_at<kWordBytes>(panels_, v, at + pair / 2 * kLineBytes));
      pairs[pair] = moved_bits(lows, pair % 2 == 0 ? 0 : -8, 0x00ff00ff) |
                    moved_bits(highs, 8 - static_cast<int>(pair) * Packed::kHighBits,
                               Packed::low_bits(Packed::kHighBits) * 0x01000100);
    }
  }

  /// An octet's levels, each in the low bits of its nibble.
  QKERN_INLINE static I32 levels(const I32* entries, size_t octet) noexcept {
    if constexpr (Grid::kWidth == kOctetDepth) {
      const I32 pair = entries[octet / 2];
      return octet % 2 == 0 ? select_bits(0xffff, pair, shift_left(pair, 14))
                            : select_bits(0xffff, pair >> 16, pair >> 2);
    } else {
      const I32 swapped = (entries[octet] ^ entries[octet] >> 12) & splat(0xf0f0);
      return entries[octet] ^ swapped ^ shift_left(swapped, 12);
    }
  }

  I32 lines_[kMostVectors][Packed::kOctets] = {};
  I32 sides_[kMostVectors] = {};
};
