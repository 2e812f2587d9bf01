// Tiles that multiply in f32. The tier gives their shape: kFloatTileRows, kFloatTilePanels and
// kFloatTileDepth.

inline constexpr size_t kPanelVectors = kPanelRows / kLanes;
inline constexpr size_t kVectorBytes = kLanes * kWordBytes;

/// Vector `v` of a tile's width, at byte `offset` of its panels.
template <size_t kPanels>
QKERN_INLINE const std::byte* words_at(const std::byte* const (&panels)[kPanels], size_t v,
                                       size_t offset) noexcept {
  return panels[v / kPanelVectors] + offset + v % kPanelVectors * kVectorBytes;
}

/// The f16 scales of the block at byte `offset`, for the lanes of vector `v`.
template <size_t kPanels>
QKERN_INLINE F32 load_block_scales(const std::byte* const (&panels)[kPanels], size_t v,
                                   size_t offset) noexcept {
  return load_halves(panels[v / kPanelVectors] + offset + v % kPanelVectors * kVectorBytes / 2);
}

/// The first or second four values of 4-bit words, one a byte, with their offset.
QKERN_INLINE I32 nibble_quad(I32 words, size_t quad) noexcept {
  return (quad == 0 ? words : words >> 4) & splat(0x0f0f0f0f);
}

/// Words with each value in two's complement.
template <class Format>
QKERN_INLINE I32 signed_words(I32 words) noexcept {
  return words ^ splat(static_cast<int32_t>(Format::kZeroWord));
}

/// Value `index` of each word, without a conversion: its bits are masked into the fraction of a
/// power of two that gives them the weight of whole numbers, which is then subtracted.
template <class Format>
QKERN_INLINE F32 decode(I32 words, size_t index) noexcept {
  const int bit = Format::bit_of(index) % 16;
  const I32 half = Format::bit_of(index) < 16 ? words : words >> 16;
  const auto power = static_cast<float>(1 << (23 - bit));
  const int32_t mask = __builtin_bit_cast(int32_t, power) | (2 * Format::kOffset - 1) << bit;
  const I32 bits = settle(half | splat(~0xffff)) & splat(mask);
  return settle(as_floats(bits) - splat(power + Format::kOffset));
}

/// Gives a tile's sums their first values, if it is the first to add to them.
template <size_t kRows, size_t kVectors>
QKERN_INLINE void start_sums(const TileJob& job) noexcept {
  const auto* first = static_cast<const std::byte*>(job.first_sums);
  if (first == nullptr) return;
  auto* sums = static_cast<int32_t*>(job.sums);
  QKERN_UNROLL
  for (size_t v = 0; v < kVectors; ++v) {
    const I32 values = load(first + v * kVectorBytes);
    QKERN_UNROLL
    for (size_t r = 0; r < kRows; ++r) store(sums + r * kBlockColumns + v * kLanes, values);
  }
  forget_loads();  // they may be read back as f32
}

// Whole numbers of up to 2^24 are exact in f32, which lets these tiles serve exact products too.
QKERN_INLINE void add_to(float* sums, F32 values) noexcept {
  store(sums, load(sums) + values);
}

QKERN_INLINE void add_to(int32_t* sums, F32 values) noexcept {
  store(sums, load(sums) + truncate(values));
}

/// Writes a tile's activations block by block: 32 floats of each row in turn, padded with zeros.
/// `Convert::block(values, out)` gives the floats for 32 values.
template <class Input, class Convert>
QKERN_KERNEL void prepare_floats(const Input* a, size_t rows, size_t k, std::byte* out) noexcept {
  for (size_t row = 0; row < rows; ++row, a += k) {
    float* block = reinterpret_cast<float*>(out) + row * kBlockDepth;
    size_t i = 0;
    for (; i + kBlockDepth <= k; i += kBlockDepth, block += rows * kBlockDepth) {
      Convert::block(a + i, block);
    }
    if (i < k) Convert::block(Padded<Input, kBlockDepth>(a + i, k - i).values, block);
  }
}

struct Unchanged {
  QKERN_INLINE static void block(const float* values, float* out) noexcept {
    QKERN_UNROLL
    for (size_t i = 0; i < kBlockDepth; i += kLanes) store(out + i, load(values + i));
  }
};

/// One row by one panel: each weight is used once, so it goes from its word straight to the
/// multiplier, and memory is read in one straight line.
template <class Format, class Sum>
struct OneRowFloatTile {
  static constexpr size_t kVectors = kPanelVectors;
  // Enough sums to hide the multiplier's latency, and still leave registers for decoding.
  static constexpr size_t kChains = kVectors == 1 ? 8 : 4 / kVectors;

  QKERN_INLINE static void add_block(const std::byte* lines, const float* a,
                                     F32 (&sums)[kChains][kVectors],
                                     LinePrefetcher<Format>& prefetcher) noexcept {
    QKERN_UNROLL_BY(4)
    for (size_t k = 0; k < kBlockDepth; k += Format::kWordDepth, lines += kLineBytes) {
      prefetcher.fetch();
      I32 words[kVectors];
      QKERN_UNROLL
      for (size_t v = 0; v < kVectors; ++v) words[v] = load(lines + v * kVectorBytes);
      QKERN_UNROLL
      for (size_t i = 0; i < Format::kWordDepth; ++i) {
        const F32 activation = splat(a[k + i]);
        QKERN_UNROLL
        for (size_t v = 0; v < kVectors; ++v) {
          F32& sum = sums[i % kChains][v];
          sum = multiply_add(decode<Format>(words[v], i), activation, sum);
        }
      }
    }
  }

  /// The total of vector `v`'s chains, which start again from zero.
  QKERN_INLINE static F32 take(F32 (&sums)[kChains][kVectors], size_t v) noexcept {
    F32 total = sums[0][v];
    QKERN_UNROLL
    for (size_t c = 1; c < kChains; ++c) total = total + sums[c][v];
    QKERN_UNROLL
    for (auto& chain : sums) chain[v] = splat(0.0F);
    return total;
  }

  template <size_t kRows>
  QKERN_KERNEL static void run(const TileJob& job) noexcept {
    const std::byte* const panel[1] = {job.weights};
    const auto* a = reinterpret_cast<const float*>(job.activations);
    LinePrefetcher<Format> prefetcher(job);
    start_sums<1, kVectors>(job);
    F32 sums[kChains][kVectors];
    F32 scaled[kVectors];
    QKERN_UNROLL
    for (size_t v = 0; v < kVectors; ++v) {
      scaled[v] = splat(0.0F);
      QKERN_UNROLL
      for (auto& chain : sums) chain[v] = splat(0.0F);
    }

    const size_t end = Format::panel_bytes(job.depth);
    for (size_t block = 0; block < end; block += Format::kBlockBytes, a += kBlockDepth) {
      add_block(panel[0] + block + Format::kBlockHeaderBytes, a, sums, prefetcher);
      if constexpr (Format::kBlockScales) {
        prefetcher.fetch();
        QKERN_UNROLL
        for (size_t v = 0; v < kVectors; ++v) {
          scaled[v] = multiply_add(take(sums, v), load_block_scales(panel, v, block), scaled[v]);
        }
      }
    }
    QKERN_UNROLL
    for (size_t v = 0; v < kVectors; ++v) {
      add_to(static_cast<Sum*>(job.sums) + v * kLanes,
             Format::kBlockScales ? scaled[v] : take(sums, v));
    }
  }
};

inline constexpr size_t kFloatTileColumns = kFloatTilePanels * kPanelRows;
inline constexpr size_t kFloatTileVectors = kFloatTilePanels * kPanelVectors;

/// Decodes a strip to f32, one tile's width for each k, with any block scales applied.
template <class Format>
QKERN_KERNEL void expand_to_floats(const TileJob& job, std::byte* out) noexcept {
  const std::byte* panels[kFloatTilePanels];
  find_panels(job, panels);
  const size_t end = Format::panel_bytes(job.depth);
  auto* block_out = reinterpret_cast<float*>(out);
  for (size_t block = 0; block < end; block += Format::kBlockBytes) {
    QKERN_UNROLL
    for (size_t v = 0; v < kFloatTileVectors; ++v) {
      float* to = block_out + v * kLanes;
      const F32 scales = Format::kBlockScales ? load_block_scales(panels, v, block) : splat(1.0F);
      for (size_t line = Format::kBlockHeaderBytes; line < Format::kBlockBytes;
           line += kLineBytes) {
        const I32 words = load(words_at(panels, v, block + line));
        QKERN_UNROLL
        for (size_t i = 0; i < Format::kWordDepth; ++i, to += kFloatTileColumns) {
          const F32 values = decode<Format>(words, i);
          store(to, Format::kBlockScales ? values * scales : values);
        }
      }
    }
    block_out += kBlockDepth * kFloatTileColumns;
  }
}

/// Several rows against an expanded strip: the same for every format.
template <class Sum>
struct FloatTile {
  template <size_t kRows>
  QKERN_KERNEL static void run(const TileJob& job) noexcept {
    constexpr size_t kVectors = kFloatTileVectors;
    constexpr size_t kStep = 4;
    const auto* a = reinterpret_cast<const float*>(job.activations);
    const auto* w = reinterpret_cast<const float*>(job.weights);
    Prefetcher<kFloatTilePanels, kBlockDepth / kStep> prefetcher(job);
    const auto* next_a = reinterpret_cast<const float*>(job.next_activations);
    start_sums<kRows, kVectors>(job);
    F32 sums[kRows][kVectors];
    QKERN_UNROLL
    for (size_t r = 0; r < kRows; ++r) {
      QKERN_UNROLL
      for (size_t v = 0; v < kVectors; ++v) sums[r][v] = splat(0.0F);
    }
    for (const float* end = a + job.depth * kRows; a != end; a += kBlockDepth * (kRows - 1)) {
      QKERN_UNROLL_BY(1)
      for (const float* block_end = a + kBlockDepth; a != block_end; a += kStep) {
        prefetcher.fetch();
        QKERN_UNROLL
        for (size_t i = 0; i < kStep; ++i, w += kFloatTileColumns) {
          if (i % 2 == 0) {
            __builtin_prefetch(next_a);
            next_a += 2 * kRows;
          }
          F32 weights[kVectors];
          QKERN_UNROLL
          for (size_t v = 0; v < kVectors; ++v) weights[v] = load(w + v * kLanes);
          QKERN_UNROLL
          for (size_t r = 0; r < kRows; ++r) {
            forget_loads();
            const F32 activation = splat(a[r * kBlockDepth + i]);
            QKERN_UNROLL
            for (size_t v = 0; v < kVectors; ++v) {
              sums[r][v] = multiply_add(weights[v], activation, sums[r][v]);
            }
          }
        }
      }
    }
    Sum* out = static_cast<Sum*>(job.sums);
    QKERN_UNROLL
    for (size_t r = 0; r < kRows; ++r) {
      QKERN_UNROLL
      for (size_t v = 0; v < kVectors; ++v)
        add_to(out + r * kBlockColumns + v * kLanes, sums[r][v]);
    }
  }
};

template <class Format, class Input = float, class Sum = float, class Convert = Unchanged>
inline constexpr KernelSet<Input> kFloatKernels{
    .one_row = {.rows = 1,
                .columns = kPanelRows,
                .depth = 1024,  // the most int8 products whose sum is exact in f32
                .group_depth = kBlockDepth,
                .group_bytes = kBlockDepth * sizeof(float),
                .prepare = prepare_floats<Input, Convert>,
                .tiles = tiles_up_to<OneRowFloatTile<Format, Sum>, 1>()},
    .tall = {.rows = kFloatTileRows,
             .columns = kFloatTileColumns,
             .depth = kFloatTileDepth,
             .group_depth = kBlockDepth,
             .group_bytes = kBlockDepth * sizeof(float),
             .prepare = prepare_floats<Input, Convert>,
             .expand = expand_to_floats<Format>,
             .expanded_bytes = kFloatTileDepth* kFloatTileColumns * sizeof(float),
             .tiles = tiles_up_to<FloatTile<Sum>, kFloatTileRows>()}};
