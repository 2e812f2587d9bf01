// Tiles for int8 activations and scaled weights. They do reference::int8_sums, operation for
// operation, so their shape never changes a bit.

/// The dot stage: one quad of each of kRows rows, `stride` apart, by `strip.weights(v, where...)`.
/// As a free function it would clash with that of the tier that this one extends.
template <class Dot>
struct DotStage {
  template <size_t kRows, size_t kVectors, class Strip, class... Where>
  QKERN_INLINE static void multiply_quad(I32 (&sums)[kRows][kVectors], const int8_t* quad,
                                         size_t stride, const Strip& strip,
                                         Where... where) noexcept {
    forget_loads();
    decltype(Dot::weights(I32{})) weights[kVectors];
    QKERN_UNROLL
    for (size_t r = 0; r < kRows; ++r) {
      const auto activations = Dot::activations(quad + r * stride);
      QKERN_UNROLL
      for (size_t v = 0; v < kVectors; ++v) {
        // As late as possible, so that a single row holds one vector of them at a time.
        if (r == 0) weights[v] = strip.weights(v, where...);
        sums[r][v] = Dot::accumulate(sums[r][v], weights[v], activations);
      }
    }
  }
};

/// The float stage: adds a span's whole-number products to a vector of sums.
template <class Scheme>
QKERN_INLINE F32 add_span(F32 sums, I32 dots, F32 scales, F32 minima, F32 activation_scale,
                          F32 scaled_total) noexcept {
  const F32 products = Scheme::kHasScale ? to_floats(dots) * scales : to_floats(dots);
  sums = multiply_add(products, activation_scale, sums);
  return Scheme::kHasMinimum ? multiply_add(minima, scaled_total, sums) : sums;
}

/// A tile's f32 sums between spans. The smallest tiles hold theirs in registers: they have nothing
/// else to do while a sum comes back from memory.
template <size_t kRows, size_t kVectors>
class RunningSums {
 public:
  QKERN_INLINE explicit RunningSums(const TileJob& job) noexcept
      : stored_(static_cast<float*>(job.sums)) {
    QKERN_UNROLL
    for (size_t i = 0; kHeld && i < kRows * kVectors; ++i) held_[i] = load(place(i));
  }

  [[nodiscard]] QKERN_INLINE F32 get(size_t r, size_t v) const noexcept {
    return kHeld ? held_[r * kVectors + v] : load(place(r * kVectors + v));
  }

  QKERN_INLINE void set(size_t r, size_t v, F32 sums) noexcept {
    if constexpr (kHeld) {
      held_[r * kVectors + v] = sums;
    } else {
      store(place(r * kVectors + v), sums);
    }
  }

  QKERN_INLINE void write_back() const noexcept {
    QKERN_UNROLL
    for (size_t i = 0; kHeld && i < kRows * kVectors; ++i) store(place(i), held_[i]);
  }

 private:
  static constexpr bool kHeld = kRows * kVectors <= 2;

  [[nodiscard]] QKERN_INLINE float* place(size_t i) const noexcept {
    return stored_ + i / kVectors * kPatchColumns + i % kVectors * kLanes;
  }

  float* stored_;
  F32 held_[2] = {};
};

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

template <class Strip, size_t kPanels, size_t kStepQuads>
struct ScaledTile {
  using Dot = typename Strip::Dot;
  using Scheme = typename Strip::Scheme;
  using Group = PreparedGroup<Dot::kQuadBytes, Scheme::kSpans>;
  using Fetcher = Prefetcher<kPanels, Strip::kFetches>;
  static constexpr size_t kVectors = kPanels * kPanelVectors;
  static constexpr size_t kPieceDepth = kGroupDepth;
  static constexpr size_t kPieceBytes = sizeof(Group);

  struct RowFactors {
    DotTerms terms;
    F32 scale;
    F32 scaled_total;
  };

  QKERN_INLINE static RowFactors factors_of(const Group& row, size_t span) noexcept {
    forget_loads();
    return {row.spans[span].terms, splat(row.scale), splat(row.spans[span].scaled_total)};
  }

  /// A wide tile has the registers to keep its weights' factors, and so loads each row's only once.
  template <size_t kRows>
  QKERN_INLINE static void add_products(const Strip& strip, size_t in_block, size_t span,
                                        const Group* rows, const I32 (&sums)[kRows][kVectors],
                                        RunningSums<kRows, kVectors>& out) noexcept {
    constexpr bool kRowByRow = kPanels > 1 || kRows == 1;
    F32 scales[kVectors] = {}, minima[kVectors] = {};
    RowFactors factors = factors_of(rows[0], span);
    QKERN_UNROLL
    for (size_t i = 0; i < kRows * kVectors; ++i) {
      const size_t r = kRowByRow ? i / kVectors : i % kRows;
      const size_t v = kRowByRow ? i % kVectors : i / kRows;
      if (r == 0 && Scheme::kHasScale) scales[v] = strip.scales(v, in_block);
      if (r == 0 && Scheme::kHasMinimum) minima[v] = strip.minima(v, in_block);
      if (!kRowByRow || (r > 0 && v == 0)) factors = factors_of(rows[r], span);
      out.set(r, v,
              add_span<Scheme>(out.get(r, v), Dot::total(sums[r][v], factors.terms), scales[v],
                               minima[v], factors.scale, factors.scaled_total));
    }
  }

  /// `rows` is this group of each row, and `span` counts from the group's start.
  template <size_t kRows>
  QKERN_INLINE static void multiply_span(const Strip& strip, size_t group, size_t span,
                                         const Group* rows, Fetcher& fetcher,
                                         RunningSums<kRows, kVectors>& out) noexcept {
    const size_t in_block = group * Scheme::kSpans + span;
    I32 sums[kRows][kVectors];
    QKERN_UNROLL
    for (size_t r = 0; r < kRows; ++r) {
      const I32 start = Dot::start(rows[r].spans[span].terms);
      QKERN_UNROLL
      for (size_t v = 0; v < kVectors; ++v) sums[r][v] = strip.start(v, in_block, start);
    }

    constexpr size_t kStep = std::min(kStepQuads, Scheme::kQuads);
    QKERN_UNROLL_BY(1)
    for (size_t first = span * Scheme::kQuads; first < (span + 1) * Scheme::kQuads;
         first += kStep) {
      QKERN_UNROLL
      for (size_t i = 0; i < kStep; ++i) {
        fetcher.fetch_for(kStep == Scheme::kQuads ? first + i : i);
        DotStage<Dot>::multiply_quad(sums, rows->quads[first + i], sizeof(Group), strip, group,
                                     first + i);
      }
    }
    add_products(strip, in_block, span, rows, sums, out);
  }

  template <size_t kRows>
  QKERN_KERNEL static void run(const TileJob& given) noexcept {
    const TileJob job = given;  // a copy, which the stores cannot alias
    start_sums<kRows, kPanels>(job);
    const auto* rows = reinterpret_cast<const Group*>(job.activations);
    Fetcher fetcher(job);
    RunningSums<kRows, kVectors> sums(job);
    const Group* const end = rows + job.depth / kGroupDepth * kRows;
    for (PanelCursor block = PanelCursor::of(job); rows != end; block.advance(Strip::kBytes)) {
      const Strip strip(block);
      QKERN_UNROLL_BY(1)
      for (size_t group = 0; group < Strip::kGroups; ++group, rows += kRows) {
        QKERN_UNROLL
        for (size_t span = 0; span < Scheme::kSpans; ++span) {
          multiply_span<kRows>(strip, group, span, rows, fetcher, sums);
        }
      }
    }
    sums.write_back();
  }
};
