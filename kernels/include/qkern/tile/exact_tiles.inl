// Tiles for the exact product of int8 activations and row_int8. There is no scale to change, so
// their sums stay in registers for a whole strip.

/// One row's activations for a strip.
template <class Dot, size_t kDepth, size_t kAlignment = alignof(DotTerms)>
struct alignas(kAlignment) ExactPiece {
  int8_t quads[kDepth / kQuadDepth * Dot::kQuadBytes];
  DotTerms terms;

  QKERN_INLINE void fill(const int8_t* values, size_t count) noexcept {
    const size_t whole = count / kGroupDepth * kGroupDepth;
    terms = Dot::template arrange<ExactOperands8>(values, whole, quads).terms;
    if (whole == count) return;
    const Padded<int8_t, kGroupDepth> tail(values + whole, count - whole);
    int8_t* const to = quads + whole / kQuadDepth * Dot::kQuadBytes;
    terms.start += Dot::template arrange<ExactOperands8>(tail.values, kGroupDepth, to).terms.start;
  }

  /// Kernel::prepare.
  QKERN_KERNEL static void prepare(const Rows<int8_t>& rows, std::byte* out) noexcept {
    for (size_t row = 0; row < rows.count; ++row) {
      ExactPiece* piece = reinterpret_cast<ExactPiece*>(out) + row;
      for (size_t i = 0; i < rows.depth; i += kDepth, piece += rows.count) {
        piece->fill(rows.row(row).values + i, std::min(kDepth, rows.depth - i));
      }
    }
  }
};

template <class Plan, size_t kPanels = Plan::kShape.panels>
requires DotFor<typename Plan::Dot, ExactOperands8>
struct ExactTile {
  using Dot = typename Plan::Dot;
  using Weights = decltype(Dot::weights(I32{}));
  using Piece = ExactPiece<Dot, Plan::kShape.depth>;
  static constexpr ExactLoop kLoop = Plan::kLoop;
  static constexpr size_t kVectors = kPanels * kPanelVectors;
  static constexpr size_t kPieceDepth = Plan::kShape.depth;
  static constexpr size_t kPieceBytes = sizeof(Piece);
  static constexpr size_t kVectorBytes = kLoop.expands ? sizeof(Weights) : sizeof(I32);
  static constexpr size_t kQuadBytes = kPanelVectors * kVectorBytes;  ///< of a panel's weights

  struct Strip {
    PanelCursor panels;

    [[nodiscard]] QKERN_INLINE Weights weights(size_t v, size_t quad) const noexcept {
      const std::byte* const from = lanes_at<kVectorBytes / kLanes>(panels, v, quad * kQuadBytes);
      return kLoop.expands ? load_weights<Weights>(from) : Dot::weights(load(from));
    }
  };

  template <size_t kRows>
  QKERN_KERNEL static void run(const TileJob& job) noexcept {
    const auto* rows = reinterpret_cast<const Piece*>(job.activations);
    const std::byte* next_activations = job.next_activations;
    Prefetcher<kPanels, kGroupQuads / std::max(kLoop.quads_per_fetch, size_t{1})> fetcher(job);
    start_sums<kRows, kPanels>(job);
    I32 sums[kLoop.chains][kRows][kVectors];
    QKERN_UNROLL
    for (size_t i = 0; i < kLoop.chains * kRows * kVectors; ++i) {
      const size_t chain = i / (kRows * kVectors), r = i / kVectors % kRows;
      sums[chain][r][i % kVectors] = chain == 0 ? Dot::start(rows[r].terms) : pin(splat(0));
    }

    const int8_t* step = rows->quads;
    const int8_t* const end = step + job.depth / kQuadDepth * Dot::kQuadBytes;
    QKERN_UNROLL_BY(1)
    for (PanelCursor panels = PanelCursor::of(job); step != end;
         panels.advance(kLoop.step_quads * kQuadBytes)) {
      QKERN_UNROLL
      for (size_t quad = 0; quad < kLoop.step_quads; ++quad, step += Dot::kQuadBytes) {
        if constexpr (kLoop.quads_per_fetch != 0) {
          if (quad % kLoop.quads_per_fetch == 0) fetcher.fetch();
        }
        if (kLoop.fetches_activations && quad % 2 == 0) {
          __builtin_prefetch(next_activations);
          next_activations += 2 * Dot::kQuadBytes * kRows;
        }
        DotStage<Dot>::multiply_quad(sums[quad % kLoop.chains], step, sizeof(Piece), Strip{panels},
                                     quad);
      }
    }

    auto* const first = static_cast<int32_t*>(job.sums);
    QKERN_UNROLL
    for (size_t i = 0; i < kRows * kVectors; ++i) {
      const size_t r = i / kVectors, v = i % kVectors;
      int32_t* const out = first + r * kPatchColumns + v * kLanes;
      I32 total = load(out);
      QKERN_UNROLL
      for (const auto& chain : sums) total = wrapping_add(total, chain[r][v]);
      store(out, total);
    }
  }

  /// Kernel::expand.
  QKERN_KERNEL static void expand(const std::byte* panel, size_t first, size_t depth,
                                  std::byte* out) noexcept {
    panel += first * kPanelRows;
    const size_t vectors = depth / kQuadDepth * kPanelVectors;
    QKERN_UNROLL_BY(8)
    for (size_t i = 0; i < vectors; ++i) {
      store_weights(out + i * sizeof(Weights), Dot::weights(load(panel + i * sizeof(I32))));
    }
  }

  /// Kernel::pair_terms.
  QKERN_KERNEL static void pair_terms(const std::byte* panel, size_t bytes,
                                      uint32_t* out) noexcept {
    for (size_t v = 0; v < kPanelVectors; ++v) {
      I32 terms = splat(0);
      for (size_t offset = v * sizeof(I32); offset < bytes; offset += kLineBytes) {
        terms = Dot::add_weight_terms(terms, Dot::weights(load(panel + offset)));
      }
      store_as(reinterpret_cast<std::byte*>(out + v * kLanes), terms);
    }
  }
};

template <class Plan>
struct ExactFamily {
  template <size_t kPanels>
  using Tile = ExactTile<Plan, kPanels>;
};

template <class Plan>
constexpr Kernel<int8_t> exact_kernel() noexcept {
  using Wide = ExactTile<Plan>;
  using Tiles = TilesOf<ExactFamily<Plan>, Plan::kShape.panels, Plan::kShape.wide_rows>;
  Kernel<int8_t> kernel =
      kernel_of<int8_t, Tiles, Plan::kShape>(kIsa, Activations::int8, Wide::Piece::prepare);
  kernel.narrows = Plan::kShape.panels > 2;
  if constexpr (NeedsWeightTerms<typename Plan::Dot>) kernel.pair_terms = Wide::pair_terms;
  if constexpr (Plan::kLoop.expands) {
    kernel.expand = Wide::expand;
    kernel.expanded_panel_bytes = Plan::kShape.depth / kQuadDepth * Wide::kQuadBytes;
  }
  return kernel;
}
