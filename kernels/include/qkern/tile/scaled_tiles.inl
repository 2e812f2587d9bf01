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

/// As an f32 this is 1.5 * 2^23, whose last place is worth 1.
inline constexpr int32_t kSumBias = 0x4b400000;

/// A Dot whose sums start at kSumBias, so that their bits are already an f32: the product plus a
/// constant. One multiply-add then does the work of a conversion and a multiplication, and rounds
/// as they would, since that constant times an f16 scale and a sub-scale is exact.
template <class Dot>
struct Biased : Dot {
  template <class Operands>
  QKERN_INLINE static Arranged arrange(const int8_t* values, size_t count, int8_t* out) noexcept {
    static_assert(Operands::kHighestByte * Operands::kLargestActivation * Operands::kDepth <
                  1 << 22);
    const auto [terms, total] = Dot::template arrange<Operands>(values, count, out);
    return {{terms.start + kSumBias, terms.correction}, total};
  }
};

template <class Dot>
inline constexpr bool kIsBiased = false;
template <class Dot>
inline constexpr bool kIsBiased<Biased<Dot>> = true;

/// What takes the bias out of sums that are multiplied by `scales`.
QKERN_INLINE F32 bias_offsets(F32 scales) noexcept {
  return settle(scales * splat(-float_from_bits(kSumBias)));
}

/// The float stage, for one term of each output in a vector.
template <class Dot, class Scheme>
struct ScaleStage {
  /// What the weights bring.
  struct Columns {
    F32 scales;
    F32 offsets;
    F32 minima[2];

    /// `term` counts from the start of the strip's block.
    template <class Strip>
    QKERN_INLINE static Columns of(const Strip& strip, size_t v, size_t term) noexcept {
      Columns columns{};
      if constexpr (Scheme::kHasScale) columns.scales = strip.scales(v, term);
      if constexpr (kIsBiased<Dot>) columns.offsets = strip.offsets(v, term);
      if constexpr (Scheme::kHasMinimum) {
        QKERN_UNROLL
        for (size_t i = 0; i < Scheme::kTermMinima; ++i) {
          columns.minima[i] = strip.minima(v, term * Scheme::kTermMinima + i);
        }
      }
      return columns;
    }
  };

  /// What a row of activations brings.
  struct Row {
    F32 scale;
    F32 scaled_totals[2];

    /// `factors` are a PreparedGroup's, and `term` counts from the start of that group.
    QKERN_INLINE static Row of(const float* factors, size_t term) noexcept {
      forget_loads();
      Row row{splat(factors[0]), {}};
      QKERN_UNROLL
      for (size_t i = 0; i != Scheme::kTermMinima; ++i) {
        row.scaled_totals[i] = splat(factors[1 + term * Scheme::kTermMinima + i]);
      }
      return row;
    }
  };

  QKERN_INLINE static F32 add(F32 sums, I32 dots, const Columns& columns, const Row& row) noexcept {
    if constexpr (Scheme::kScaling == Scaling::none) {
      return as_floats(wrapping_add(as_bits(sums), dots));
    }
    const F32 products = kIsBiased<Dot>
                             ? multiply_add(as_floats(dots), columns.scales, columns.offsets)
                         : Scheme::kHasScale ? to_floats(dots) * columns.scales
                                             : to_floats(dots);
    sums = multiply_add(products, row.scale, sums);
    QKERN_UNROLL
    for (size_t i = 0; i != Scheme::kTermMinima; ++i) {
      sums = multiply_add(columns.minima[i], row.scaled_totals[i], sums);
    }
    return sums;
  }
};

/// A tile's sums between terms: in registers if `kHeld`, and otherwise where the job has them.
template <size_t kRows, size_t kVectors, bool kHeld>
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
      held_[r * kVectors + v] = settle(sums);
    } else {
      store(place(r * kVectors + v), sums);
    }
  }

  QKERN_INLINE void write_back() const noexcept {
    QKERN_UNROLL
    for (size_t i = 0; kHeld && i < kRows * kVectors; ++i) store(place(i), held_[i]);
  }

 private:
  [[nodiscard]] QKERN_INLINE float* place(size_t i) const noexcept {
    return stored_ + i / kVectors * kPatchColumns + i % kVectors * kLanes;
  }

  float* stored_;
  F32 held_[kHeld ? kRows * kVectors : 1] = {};
};

template <class Strip, size_t kPanels, size_t kStepQuads, size_t kHeldVectors, FetchTo kFetchTo>
struct ScaledTile {
  using Dot = typename Strip::Dot;
  using Scheme = typename Strip::Scheme;
  using Stage = ScaleStage<Dot, Scheme>;
  using Group = GroupOf<Dot, Scheme>;
  using Fetcher = Prefetcher<kPanels, Strip::kFetches, kFetchTo>;
  static constexpr size_t kVectors = kPanels * kPanelVectors;
  static constexpr size_t kPieceDepth = kGroupDepth;
  static constexpr size_t kPieceBytes = sizeof(Group);

  template <size_t kRows>
  using Sums = RunningSums<kRows, kVectors, kRows * kVectors <= kHeldVectors>;

  /// The dots of one span. `rows` is this group of each row, and `span` counts from its start.
  template <size_t kRows>
  QKERN_INLINE static void multiply_span(const Strip& strip, size_t group, size_t span,
                                         const Group* rows, Fetcher& fetcher,
                                         I32 (&dots)[kRows][kVectors]) noexcept {
    QKERN_UNROLL
    for (size_t r = 0; r < kRows; ++r) {
      I32 start = Dot::start(rows[r].terms[span]);
      QKERN_UNROLL
      for (size_t v = 0; v < kVectors; ++v) {
        // In a tile that fills the registers, a second load is cheaper than a copy.
        if (v != 0 && kHeldVectors > 2) {
          forget_loads();
          start = Dot::start(rows[r].terms[span]);
        }
        dots[r][v] = strip.start(v, group * Scheme::kSpans + span, start);
      }
    }

    constexpr size_t kStep = std::min(kStepQuads, Scheme::kQuads);
    QKERN_UNROLL_BY(1)
    for (size_t first = span * Scheme::kQuads; first < (span + 1) * Scheme::kQuads;
         first += kStep) {
      QKERN_UNROLL
      for (size_t i = 0; i < kStep; ++i) {
        fetcher.fetch_for(kStep == Scheme::kQuads ? first + i : i);
        DotStage<Dot>::multiply_quad(dots, rows->quads[first + i], sizeof(Group), strip, group,
                                     first + i);
      }
    }
  }

  /// Adds a term to the sums. If the scheme joins spans, `dots` are the last span's and `joined`
  /// has the first's. A wide tile has the registers to keep its weights' factors, and so loads each
  /// row's only once.
  template <size_t kRows>
  QKERN_INLINE static void add_term(const Strip& strip, size_t group, size_t term,
                                    const Group* rows, const I32 (&dots)[kRows][kVectors],
                                    const I32 (&joined)[kRows][kVectors],
                                    Sums<kRows>& out) noexcept {
    constexpr bool kRowByRow = kPanels > 1 || kRows == 1;
    typename Stage::Columns columns[kVectors];
    typename Stage::Row row;
    [[maybe_unused]] I32 factors[kVectors];
    QKERN_UNROLL
    for (size_t i = 0; i < kRows * kVectors; ++i) {
      const size_t r = kRowByRow ? i / kVectors : i % kRows;
      const size_t v = kRowByRow ? i % kVectors : i / kRows;
      if (!kRowByRow || v == 0) row = Stage::Row::of(rows[r].factors, term);
      if (r == 0) columns[v] = Stage::Columns::of(strip, v, group * Scheme::kTerms + term);
      I32 total;
      if constexpr (Scheme::kJoins) {
        if (r == 0) factors[v] = strip.factors(v, group * Scheme::kSpans + 1);
        total = Dot::add_multiple(joined[r][v], dots[r][v], factors[v]);
      } else {
        total = Dot::total(dots[r][v], rows[r].terms[term]);
      }
      out.set(r, v, Stage::add(out.get(r, v), total, columns[v], row));
    }
  }

  template <size_t kRows>
  QKERN_INLINE static void multiply_group(const Strip& strip, size_t group, const Group* rows,
                                          Fetcher& fetcher, Sums<kRows>& out) noexcept {
    I32 dots[kRows][kVectors];
    I32 joined[kRows][kVectors];
    if constexpr (Scheme::kJoins) {
      multiply_span(strip, group, 0, rows, fetcher, dots);
      QKERN_UNROLL
      for (size_t v = 0; v < kVectors; ++v) {
        const I32 factors = strip.factors(v, group * Scheme::kSpans);
        QKERN_UNROLL
        for (size_t r = 0; r < kRows; ++r) {
          joined[r][v] =
              pin(Dot::add_multiple(splat(kIsBiased<Dot> ? kSumBias : 0), dots[r][v], factors));
        }
      }
    }
    QKERN_UNROLL
    for (size_t term = 0; term < Scheme::kTerms; ++term) {
      multiply_span(strip, group, Scheme::kJoins ? 1 : term, rows, fetcher, dots);
      add_term(strip, group, term, rows, dots, joined, out);
    }
  }

  template <size_t kRows>
  QKERN_KERNEL static void run(const TileJob& given) noexcept {
    const TileJob job = given;  // a copy, which the stores cannot alias
    start_sums<kRows, kPanels>(job);
    const auto* rows = reinterpret_cast<const Group*>(job.activations);
    Fetcher fetcher(job);
    Sums<kRows> sums(job);
    const Group* const end = rows + job.depth / kGroupDepth * kRows;
    for (PanelCursor block = PanelCursor::of(job); rows != end; block.advance(Strip::kBytes)) {
      Strip strip(block);  // were it const, GCC would keep its pointers on the stack
      QKERN_UNROLL_BY(1)
      for (size_t group = 0; group < Strip::kGroups; ++group, rows += kRows) {
        strip.template enter<kVectors>(group);
        multiply_group<kRows>(strip, group, rows, fetcher, sums);
      }
    }
    sums.write_back();
  }
};
