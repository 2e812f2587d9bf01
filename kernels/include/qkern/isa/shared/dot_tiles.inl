// Tiles that multiply int8 activations in integers. A Dot describes how a tier does that for one
// weight format; see ByteDot in byte_dot.inl for the members it has.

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

/// Adds one group's integer sums to the output's.
template <class Format>
QKERN_INLINE void fold(int32_t* out, I32 sums, float /*scale*/, F32 /*block_scales*/) noexcept {
  store(out, wrapping_add(load(out), sums));
}

template <class Format>
QKERN_INLINE void fold(float* out, I32 sums, float scale, F32 block_scales) noexcept {
  const F32 values = Format::kBlockScales ? to_floats(sums) * block_scales : to_floats(sums);
  store(out, multiply_add(values, splat(scale), load(out)));
}

/// Each step takes 8 values of k, as two quads. With few sums, each quad gets its own, so that one
/// does not wait for the other.
template <class Dot, class Sum, size_t kPanels>
struct DotTile {
  using Format = typename Dot::Format;
  static constexpr size_t kVectors = kPanels * kPanelVectors;
  static constexpr size_t kStepBytes = 8 / Format::kWordDepth * kLineBytes;

  template <size_t kRows>
  QKERN_KERNEL static void run(const TileJob& job) noexcept {
    constexpr size_t kChains = kRows * kVectors < Dot::kSumsInFlight ? 2 : 1;
    const std::byte* panels[kPanels];
    find_panels(job, panels);
    const auto* groups = reinterpret_cast<const Group<Dot>*>(job.activations);
    Sum* const out = static_cast<Sum*>(job.sums);
    const std::byte* prefetch = job.prefetch;
    const size_t prefetch_step = job.prefetch_step;
    size_t offset = 0;

    for (size_t remaining = job.depth; remaining != 0; groups += kRows) {
      const size_t depth =
          Dot::kGroupDepth == kBlockDepth ? kBlockDepth : std::min(remaining, Dot::kGroupDepth);
      remaining -= depth;
      if (depth == 0) __builtin_unreachable();
      const size_t header = offset;
      offset += Format::kBlockHeaderBytes;

      I32 sums[kChains][kRows][kVectors];
      QKERN_UNROLL
      for (size_t r = 0; r < kRows; ++r) {
        QKERN_UNROLL
        for (size_t v = 0; v < kVectors; ++v) {
          if constexpr (kChains == 2) sums[1][r][v] = pin(splat(0));
          sums[0][r][v] = pin(splat(groups[r].start));
        }
      }

      QKERN_UNROLL_BY(1)
      for (size_t k = 0; k < depth; k += 8, offset += kStepBytes) {
        if constexpr (kRows > 1) {
          __builtin_prefetch(prefetch);
          prefetch += prefetch_step;
        }
        QKERN_UNROLL
        for (size_t quad = 0; quad < 2; ++quad) {
          const size_t line = offset + (Format::kBits == 8 ? quad * kLineBytes : 0);
          if constexpr (kRows > 1) forget_loads();
          typename Dot::Operand weights[kVectors];
          QKERN_UNROLL
          for (size_t v = 0; v < kVectors; ++v) {
            weights[v] = Dot::weights(load_words(panels, v, line), quad);
          }
          QKERN_UNROLL
          for (size_t r = 0; r < kRows; ++r) {
            const typename Dot::Operand activations =
                Dot::activations(&groups[r].planes[0][k + 4 * quad]);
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
          const I32 sum =
              kChains == 1 ? sums[0][r][v] : Dot::combine(sums[0][r][v], sums[kChains - 1][r][v]);
          fold<Format>(out + r * kBlockColumns + v * kLanes, Dot::widen(sum), groups[r].scale,
                       scales);
        }
      }
    }
  }
};

/// A kernel of DotTiles of up to kRows rows.
template <class Dot, class Input, size_t kRows, size_t kPanels>
constexpr Kernel<Input> dot_kernel() noexcept {
  using Sum = std::conditional_t<std::is_same_v<Input, float>, float, int32_t>;
  // A strip that several tiles share takes half of a 32 KiB L1; one row shares nothing.
  constexpr size_t kStripDepth =
      (size_t{16} << 10) * 8 / Dot::Format::kBits / (kPanels * kPanelRows);
  return {.rows = kRows,
          .columns = kPanels * kPanelRows,
          .depth = kRows == 1 ? size_t{1} << 16 : kStripDepth,
          .group_depth = Dot::kGroupDepth,
          .group_bytes = sizeof(Group<Dot>),
          .uses_pair_terms = Dot::kUsesPairTerms,
          .prepare = prepare_groups<Dot, Input>,
          .tiles = tiles_up_to<DotTile<Dot, Sum, kPanels>, kRows>()};
}
