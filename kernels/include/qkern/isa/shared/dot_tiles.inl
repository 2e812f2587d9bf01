// Tiles that multiply int8 activations in integers. A Dot describes how a tier does that for one
// weight format; see ByteDot in byte_dot.inl for the members it has.

/// A Dot whose tiles read what its `expand` made of a strip, `kStepQuads` quads a step. Its Format
/// has the strides of the expanded strip.
template <class Dot>
concept ExpandsStrips = requires {
  &Dot::expand;
};

/// A run of one row's activations that share a scale.
template <class Dot>
struct Group {
  int8_t planes[Dot::kPlanes][Dot::kGroupDepth];  ///< as Dot::store_block arranges the values
  float scale;
  int32_t start;  ///< each lane's first sum, which takes the weights' offset back out
};

/// Fills a group from `depth` int8 values: whole blocks.
template <class Dot>
QKERN_INLINE void fill_group(const int8_t* values, size_t depth, Group<Dot>& group) noexcept {
  I32 totals = splat(0);
  for (size_t i = 0; i < depth; i += kBlockDepth) {
    totals = Dot::store_block(values + i, &group.planes[0][i], totals);
  }
  group.start = Dot::start(totals);
}

/// The same from f32 values, quantized with one scale.
template <class Dot>
QKERN_INLINE void fill_group(const float* values, size_t depth, Group<Dot>& group) noexcept {
  I32 largest = splat(0);
  for (size_t i = 0; i < depth; i += kLanes) largest = max(largest, magnitudes(load(values + i)));
  const reference::Scale scale =
      reference::activation_scale(float_from_bits(static_cast<uint32_t>(max_lane(largest))));
  int8_t quantized[Dot::kGroupDepth];
  for (size_t i = 0; i < depth; i += 2 * kLanes) {
    store_bytes(quantized + i, quantize(load(values + i), splat(scale.inverse)),
                quantize(load(values + i + kLanes), splat(scale.inverse)));
  }
  fill_group(quantized, depth, group);
  group.scale = scale.scale;
}

/// Fills a group from the `remaining` values of a row, or as many as it holds.
template <class Dot, class Input>
QKERN_INLINE void prepare_group(const Input* values, size_t remaining, Group<Dot>& group) noexcept {
  if (remaining >= Dot::kGroupDepth) return fill_group(values, Dot::kGroupDepth, group);
  if (remaining % kBlockDepth == 0) return fill_group(values, remaining, group);
  fill_group(Padded<Input, Dot::kGroupDepth>(values, remaining).values,
             round_up(remaining, kBlockDepth), group);
}

/// Writes a tile's activations: the first group of each row, then the second, and so on.
template <class Dot, class Input>
QKERN_KERNEL void prepare_groups(const Input* a, size_t rows, size_t k, std::byte* out) noexcept {
  for (size_t row = 0; row < rows; ++row, a += k) {
    auto* group = reinterpret_cast<Group<Dot>*>(out) + row;
    for (size_t i = 0; i < k; i += Dot::kGroupDepth, group += rows) {
      prepare_group(a + i, k - i, *group);
    }
  }
}

/// Adds one group's integer sums to the totals of the groups before it.
template <class Format>
QKERN_INLINE I32 fold(I32 totals, I32 sums, float /*scale*/, F32 /*block_scales*/) noexcept {
  return wrapping_add(totals, sums);
}

template <class Format>
QKERN_INLINE F32 fold(F32 totals, I32 sums, float scale, F32 block_scales) noexcept {
  const F32 values = Format::kBlockScales ? to_floats(sums) * block_scales : to_floats(sums);
  return multiply_add(values, splat(scale), totals);
}

template <class Format, class Sum>
QKERN_INLINE void fold(Sum* totals, I32 sums, float scale, F32 block_scales) noexcept {
  store(totals, fold<Format>(load(totals), sums, scale, block_scales));
}

/// Each step takes k a quad, 4 values, at a time. A tile with few sums splits each into chains that
/// take the quads in turn, so that one does not wait for the other.
template <class Dot, class Sum, size_t kPanels>
struct DotTile {
  using Format = typename Dot::Format;
  static constexpr size_t kVectors = kPanels * kPanelVectors;
  static constexpr bool kExpanded = ExpandsStrips<Dot>;

  /// The bytes of a panel before a block's quad.
  static constexpr size_t quad_offset(size_t quad) noexcept {
    return 4 * quad / Format::kWordDepth * kLineBytes;
  }

  static constexpr size_t tall_step_quads() noexcept {
    if constexpr (kExpanded) return Dot::kStepQuads;
    return 2;
  }

  template <size_t kRows>
  QKERN_KERNEL static void run(const TileJob& job) noexcept {
    // Groups of one block overlap one another, and need no chains of their own.
    constexpr size_t kChains = Dot::kGroupDepth == kBlockDepth
                                   ? 1
                                   : std::bit_ceil(divide_up(Dot::kSumsInFlight, kRows * kVectors));
    constexpr size_t kQuads = kRows == 1 ? kBlockDepth / 4 : std::max(kChains, tall_step_quads());
    // With one multiply a line, or several panels' streams, the loads run far enough ahead alone,
    // and prefetches slow them.
    constexpr bool kOnlyStreams =
        kRows == 1 && Format::kBits == 8 && (kVectors == 1 || kPanels > 1);
    const std::byte* panels[kPanels];
    find_panels(job, panels);
    const auto* groups = reinterpret_cast<const Group<Dot>*>(job.activations);
    Sum* const out = static_cast<Sum*>(job.sums);
    // Many tiles share an expanded strip, so each has little of the next one to fetch.
    constexpr size_t kQuadsPerFetch = Format::kBits == 4 || kExpanded ? 2 : 1;
    Prefetcher<kPanels, kBlockDepth / 4 / kQuadsPerFetch + Format::kBlockScales> prefetcher(job);
    const std::byte* next_activations = job.next_activations;
    start_sums<kRows, kVectors>(job);
    size_t offset = 0;
    // One row has registers to spare for its totals, and would otherwise wait on their stores.
    decltype(load(out)) row_totals[kVectors];
    QKERN_UNROLL
    for (size_t v = 0; v < kVectors; ++v) row_totals[v] = load(out + v * kLanes);

    for (size_t remaining = job.depth; remaining != 0; groups += kRows) {
      const size_t depth =
          Dot::kGroupDepth == kBlockDepth ? kBlockDepth : std::min(remaining, Dot::kGroupDepth);
      remaining -= depth;
      if (depth == 0) __builtin_unreachable();
      const size_t header = offset;
      offset += Format::kBlockHeaderBytes;
      if constexpr (Format::kBlockScales) prefetcher.fetch();

      I32 sums[kChains][kRows][kVectors];
      QKERN_UNROLL
      for (size_t r = 0; r < kRows; ++r) {
        QKERN_UNROLL
        for (size_t v = 0; v < kVectors; ++v) {
          QKERN_UNROLL
          for (size_t c = 1; c < kChains; ++c) sums[c][r][v] = pin(splat(0));
          sums[0][r][v] = pin(splat(groups[r].start));
        }
      }

      const auto* step = reinterpret_cast<const int8_t*>(groups);
      QKERN_UNROLL_BY(1)
      for (const int8_t* end = step + depth; step != end;
           step += 4 * kQuads, offset += quad_offset(kQuads)) {
        QKERN_UNROLL
        for (size_t quad = 0; quad < kQuads; ++quad) {
          const size_t line = offset + quad_offset(quad);
          if (!kOnlyStreams && quad % kQuadsPerFetch == 0) prefetcher.fetch();
          // Widened activations come from L2, in runs too short for the CPU's own prefetcher.
          if (kExpanded && Dot::kPlanes > 1 && quad % 2 == 0) {
            __builtin_prefetch(next_activations);
            next_activations += 8 * Dot::kPlanes * kRows;
          }
          if constexpr (kRows > 1) forget_loads();
          decltype(Dot::weights(nullptr, 0)) weights[kVectors];
          QKERN_UNROLL
          for (size_t v = 0; v < kVectors; ++v) {
            weights[v] = Dot::weights(words_at(panels, v, line), quad % 2);
          }
          QKERN_UNROLL
          for (size_t r = 0; r < kRows; ++r) {
            const auto activations = Dot::activations(step + r * sizeof(Group<Dot>) + 4 * quad);
            QKERN_UNROLL
            for (size_t v = 0; v < kVectors; ++v) {
              I32& sum = sums[quad % kChains][r][v];
              sum = Dot::accumulate(sum, weights[v], activations);
            }
          }
        }
      }

      QKERN_UNROLL
      for (size_t v = 0; v < kVectors; ++v) {
        const F32 scales =
            Format::kBlockScales ? load_block_scales(panels, v, header) : splat(1.0F);
        QKERN_UNROLL
        for (size_t r = 0; r < kRows; ++r) {
          forget_loads();
          I32 sum = sums[0][r][v];
          QKERN_UNROLL
          for (size_t c = 1; c < kChains; ++c) sum = Dot::combine(sum, sums[c][r][v]);
          if constexpr (kRows == 1) {
            row_totals[v] = fold<Format>(row_totals[v], Dot::widen(sum), groups[r].scale, scales);
          } else {
            fold<Format>(out + r * kBlockColumns + v * kLanes, Dot::widen(sum), groups[r].scale,
                         scales);
          }
        }
      }
    }
    if constexpr (kRows == 1) {
      QKERN_UNROLL
      for (size_t v = 0; v < kVectors; ++v) store(out + v * kLanes, row_totals[v]);
    }
  }
};

/// A strip this deep and the next one, which is being fetched, fill a 32 KiB L1.
template <class Format, size_t kPanels>
inline constexpr size_t kStripDepth = (size_t{16} << 10) * 8 / Format::kBits /
                                      (kPanels * kPanelRows);

/// A kernel of DotTiles of up to kRows rows.
template <class Dot, class Input, size_t kRows, size_t kPanels = 1>
constexpr Kernel<Input> dot_kernel() noexcept {
  using Sum = std::conditional_t<std::is_same_v<Input, float>, float, int32_t>;
  Kernel<Input> kernel{
      .rows = kRows,
      .columns = kPanels * kPanelRows,
      .depth = std::max(kRows == 1 ? size_t{1024} : kStripDepth<typename Dot::Format, kPanels>,
                        Dot::kGroupDepth),
      .group_depth = Dot::kGroupDepth,
      .group_bytes = sizeof(Group<Dot>),
      .prepare = prepare_groups<Dot, Input>,
      .tiles = tiles_up_to<DotTile<Dot, Sum, kPanels>, kRows>()};
  if constexpr (ExpandsStrips<Dot>) {
    kernel.expand = Dot::expand;
    kernel.expanded_bytes = kPanels * Dot::Format::panel_bytes(kernel.depth);
  }
  return kernel;
}
