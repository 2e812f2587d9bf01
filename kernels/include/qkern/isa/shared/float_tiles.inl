// Tiles that multiply in f32. The tier gives their shape: kFloatTileRows, kFloatTilePanels and
// kFloatTileDepth.

inline constexpr size_t kPanelVectors = kPanelRows / kLanes;
inline constexpr size_t kVectorBytes = kLanes * kWordBytes;

/// Vector `v` of a tile's width, at byte `offset` of its panels.
template <size_t kPanels>
QKERN_INLINE I32 load_words(const std::byte* const (&panels)[kPanels], size_t v,
                            size_t offset) noexcept {
  return load(panels[v / kPanelVectors] + offset + v % kPanelVectors * kVectorBytes);
}

/// The f16 scales of the block at byte `offset`, for the lanes of vector `v`.
template <size_t kPanels>
QKERN_INLINE F32 load_block_scales(const std::byte* const (&panels)[kPanels], size_t v,
                                   size_t offset) noexcept {
  return load_halves(panels[v / kPanelVectors] + offset + v % kPanelVectors * kVectorBytes / 2);
}

/// Words with each value in two's complement.
template <class Format>
QKERN_INLINE I32 signed_words(I32 words) noexcept {
  return words ^ splat(static_cast<int32_t>(Format::kZeroWord));
}

template <class Format>
QKERN_INLINE F32 decode(I32 signed_words, size_t index) noexcept {
  constexpr int kSpareBits = 32 - Format::kBits;
  return to_floats((signed_words << (kSpareBits - Format::bit_of(index))) >> kSpareBits);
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

/// One row: each weight is used once, so it goes from its word straight to the multiplier.
template <class Format, class Sum>
struct OneRowFloatTile {
  static constexpr size_t kVectors = 4;  // enough separate sums to hide the multiplier's latency
  static constexpr size_t kPanels = kVectors / kPanelVectors;

  template <size_t kRows>
  QKERN_KERNEL static void run(const TileJob& job) noexcept {
    const std::byte* panels[kPanels];
    find_panels(job, panels);
    const auto* a = reinterpret_cast<const float*>(job.activations);
    F32 total[kVectors];
    QKERN_UNROLL
    for (F32& sum : total) sum = splat(0.0F);

    const size_t end = Format::panel_bytes(job.depth);
    for (size_t block = 0; block < end; block += Format::kBlockBytes) {
      F32 sums[kVectors];
      QKERN_UNROLL
      for (size_t v = 0; v < kVectors; ++v) sums[v] = Format::kBlockScales ? splat(0.0F) : total[v];
      for (size_t line = Format::kBlockHeaderBytes; line < Format::kBlockBytes;
           line += kLineBytes) {
        I32 words[kVectors];
        QKERN_UNROLL
        for (size_t v = 0; v < kVectors; ++v) {
          words[v] = signed_words<Format>(load_words(panels, v, block + line));
        }
        QKERN_UNROLL
        for (size_t i = 0; i < Format::kWordDepth; ++i) {
          const F32 activation = splat(*a++);
          QKERN_UNROLL
          for (size_t v = 0; v < kVectors; ++v) {
            sums[v] = multiply_add(decode<Format>(words[v], i), activation, sums[v]);
          }
        }
      }
      QKERN_UNROLL
      for (size_t v = 0; v < kVectors; ++v) {
        if constexpr (Format::kBlockScales) {
          total[v] = multiply_add(sums[v], load_block_scales(panels, v, block), total[v]);
        } else {
          total[v] = sums[v];
        }
      }
    }
    QKERN_UNROLL
    for (size_t v = 0; v < kVectors; ++v)
      add_to(static_cast<Sum*>(job.sums) + v * kLanes, total[v]);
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
        const I32 words = signed_words<Format>(load_words(panels, v, block + line));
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
    const auto* a = reinterpret_cast<const float*>(job.activations);
    const auto* w = reinterpret_cast<const float*>(job.weights);
    const std::byte* prefetch = job.prefetch;
    F32 sums[kRows][kVectors];
    QKERN_UNROLL
    for (size_t r = 0; r < kRows; ++r) {
      QKERN_UNROLL
      for (size_t v = 0; v < kVectors; ++v) sums[r][v] = splat(0.0F);
    }
    for (const float* end = a + job.depth * kRows; a != end; a += kBlockDepth * kRows) {
      __builtin_prefetch(prefetch);
      prefetch += kBlockDepth / 8 * job.prefetch_step;
      QKERN_UNROLL_BY(2)
      for (size_t i = 0; i < kBlockDepth; ++i, w += kFloatTileColumns) {
        F32 weights[kVectors];
        QKERN_UNROLL
        for (size_t v = 0; v < kVectors; ++v) weights[v] = load(w + v * kLanes);
        QKERN_UNROLL
        for (size_t r = 0; r < kRows; ++r) {
          const F32 activation = splat(a[r * kBlockDepth + i]);
          QKERN_UNROLL
          for (size_t v = 0; v < kVectors; ++v) {
            sums[r][v] = multiply_add(weights[v], activation, sums[r][v]);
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
inline constexpr KernelPair<Input> kFloatKernels{
    .one_row = {.rows = 1,
                .columns = OneRowFloatTile<Format, Sum>::kPanels* kPanelRows,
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
