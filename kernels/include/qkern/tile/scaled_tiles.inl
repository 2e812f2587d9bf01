// Tiles for int8 activations and scaled weights. They do reference::int8_sums, operation for
// operation, so their shape never changes a bit.

/// The dot stage: one quad of each of kRows rows, `stride` apart, by a quad of each vector.
template <class Dot, size_t kRows, size_t kVectors, class Weights>
QKERN_INLINE void multiply_quad(I32 (&sums)[kRows][kVectors], const Weights (&weights)[kVectors],
                                const int8_t* quad, size_t stride) noexcept {
  QKERN_UNROLL
  for (size_t r = 0; r < kRows; ++r) {
    const auto activations = Dot::activations(quad + r * stride);
    QKERN_UNROLL
    for (size_t v = 0; v < kVectors; ++v) {
      sums[r][v] = Dot::accumulate(sums[r][v], weights[v], activations);
    }
  }
}

/// The float stage: adds a span's whole-number products to a vector of sums.
template <class Scheme>
QKERN_INLINE void add_span(float* sums, I32 dots, F32 scales, F32 minima, float activation_scale,
                           float scaled_total) noexcept {
  const F32 products = Scheme::kHasScale ? to_floats(dots) * scales : to_floats(dots);
  F32 totals = multiply_add(products, splat(activation_scale), load(sums));
  if constexpr (Scheme::kHasMinimum) totals = multiply_add(minima, splat(scaled_total), totals);
  store(sums, totals);
}

/// Calls `use(group, index)` for each of a row's groups as int8.
template <class Use>
QKERN_INLINE void for_each_group(const Rows<float>& row, Use use) noexcept {
  constexpr size_t kBatch = 16;
  QuantizedGroup batch[kBatch];
  const size_t count = divide_up(row.depth, kGroupDepth);
  for (size_t first = 0; first < count; first += kBatch) {
    if (row.quantized == nullptr) {
      const size_t done = first * kGroupDepth;
      to_groups(row.values + done, std::min(kBatch * kGroupDepth, row.depth - done), batch);
    }
    const QuantizedGroup* groups = row.quantized != nullptr ? row.quantized + first : batch;
    for (size_t i = 0; i < std::min(kBatch, count - first); ++i) use(groups[i], first + i);
  }
}

template <class Dot, class Operands>
struct GroupWriter {
  static constexpr size_t kSpan = Operands::kDepth;
  using Group = PreparedGroup<Dot::kQuadBytes, kGroupDepth / kSpan>;

  Group* first;
  size_t stride;

  QKERN_INLINE void operator()(const QuantizedGroup& from, size_t index) const noexcept {
    Group& to = first[index * stride];
    to.scale = from.scale;
    QKERN_UNROLL
    for (size_t i = 0; i < kGroupDepth; i += kSpan) {
      const Arranged arranged = Dot::template arrange<Operands>(
          from.values + i, kSpan, to.quads[0] + i / kQuadDepth * Dot::kQuadBytes);
      to.spans[i / kSpan] = {arranged.terms, static_cast<float>(arranged.total) * from.scale};
    }
  }

  /// Kernel::prepare.
  QKERN_KERNEL static void prepare(const Rows<float>& rows, std::byte* out) noexcept {
    for (size_t row = 0; row < rows.count; ++row) {
      for_each_group(rows.part(row, 1),
                     GroupWriter{reinterpret_cast<Group*>(out) + row, rows.count});
    }
  }
};

template <class Strip, size_t kPanels, size_t kStreams, size_t kStepQuads>
struct ScaledTile {
  using Dot = typename Strip::Dot;
  using Scheme = typename Strip::Scheme;
  using Group = PreparedGroup<Dot::kQuadBytes, Scheme::kSpans>;
  using Fetcher = Prefetcher<kPanels, Strip::kFetches>;
  static constexpr size_t kVectors = kPanels * kPanelVectors;
  static constexpr size_t kPieceDepth = kGroupDepth;
  static constexpr size_t kPieceBytes = sizeof(Group);

  /// `rows` is this group of each row, and `span` counts from the group's start.
  template <size_t kRows>
  QKERN_INLINE static void multiply_span(const Strip& strip, size_t group, size_t span,
                                         const Group* rows, Fetcher& fetcher, float* out) noexcept {
    const size_t in_block = group * Scheme::kSpans + span;
    I32 sums[kRows][kVectors];
    QKERN_UNROLL
    for (size_t i = 0; i < kRows * kVectors; ++i) {
      const size_t r = i / kVectors, v = i % kVectors;
      sums[r][v] = strip.start(v, in_block, Dot::start(rows[r].spans[span].terms));
    }

    constexpr size_t kStep = std::min(kStepQuads, Scheme::kQuads);
    QKERN_UNROLL_BY(1)
    for (size_t first = span * Scheme::kQuads; first < (span + 1) * Scheme::kQuads;
         first += kStep) {
      QKERN_UNROLL
      for (size_t i = 0; i < kStep; ++i) {
        fetcher.fetch_for(kStep == Scheme::kQuads ? first + i : i);
        if constexpr (kRows > 1) forget_loads();
        decltype(strip.weights(0, 0, 0)) weights[kVectors];
        QKERN_UNROLL
        for (size_t v = 0; v < kVectors; ++v) weights[v] = strip.weights(v, group, first + i);
        multiply_quad<Dot>(sums, weights, rows->quads[first + i], sizeof(Group));
      }
    }

    QKERN_UNROLL
    for (size_t v = 0; v < kVectors; ++v) {
      const F32 scales = Scheme::kHasScale ? strip.scales(v, in_block) : F32{};
      const F32 minima = Scheme::kHasMinimum ? strip.minima(v, in_block) : F32{};
      QKERN_UNROLL
      for (size_t r = 0; r < kRows; ++r) {
        forget_loads();
        const auto& [terms, scaled_total] = rows[r].spans[span];
        add_span<Scheme>(out + r * kPatchColumns + v * kLanes, Dot::total(sums[r][v], terms),
                         scales, minima, rows[r].scale, scaled_total);
      }
    }
  }

  template <size_t kRows>
  QKERN_KERNEL static void run(const TileJob& given) noexcept {
    const TileJob job = given;  // a copy, which the stores cannot alias
    const size_t panels = kStreams == 1 ? kPanels : job.panels;
    for (size_t panel = 0; panel < panels; panel += kPanels) start_sums<kRows, kPanels>(job, panel);
    const auto* groups = reinterpret_cast<const Group*>(job.activations);
    Fetcher next(job);
    const size_t end = job.depth / (Strip::kGroups * kGroupDepth) * Strip::kBytes;
    for (size_t offset = 0; offset != end; offset += Strip::kBytes) {
      QKERN_UNROLL_BY(1)
      for (size_t panel = 0; panel < panels; panel += kPanels) {
        const Strip strip(panels_at<kPanels>(job, panel, offset));
        Fetcher fetcher = next.from(panel);
        float* const out = static_cast<float*>(job.sums) + panel * kPanelRows;
        QKERN_UNROLL_BY(1)
        for (size_t group = 0; group < Strip::kGroups; ++group) {
          QKERN_UNROLL
          for (size_t span = 0; span < Scheme::kSpans; ++span) {
            multiply_span<kRows>(strip, group, span, groups + group * kRows, fetcher, out);
          }
        }
      }
      groups += Strip::kGroups * kRows;
      next.skip(Strip::kGroups);
    }
  }
};
