// The two forms in which a scaled tile finds its weights, a block of depth at a time. Each has:
//
//   Dot, Scheme; kGroups and kBytes of a block; kFetches, the prefetches to a group
//   enter<vectors>(group)               comes before the rest, for each group
//   weights(v, group, quad)             as the Dot wants them
//   start(v, span, sums)                the first sums of a span, given the activations' share
//   scales(v, term), minima(v, index)
//   offsets(v, term)                    for a Biased dot
//   factors(v, span)                    for a scheme that joins spans

/// Decoded in registers, for too few rows to repay anything else.
template <class TheDot, Quantized F, class TheScheme = SchemeOf<F>>
requires DotFor<TheDot, OperandsOf<F>>
struct PackedStrip : BlockReader<F> {
  using Dot = TheDot;
  using Scheme = TheScheme;

  QKERN_INLINE explicit PackedStrip(PanelCursor panels) noexcept : BlockReader<F>(panels) {}

  [[nodiscard]] QKERN_INLINE auto weights(size_t v, size_t group, size_t quad) const noexcept {
    return Dot::weights(this->bytes(v, group, quad));
  }

  QKERN_INLINE static I32 start(size_t /*v*/, size_t /*span*/, I32 sums) noexcept {
    static_assert(!NeedsWeightTerms<Dot>, "only expanding computes the weights' terms");
    return sums;
  }

  [[nodiscard]] QKERN_INLINE F32 scales(size_t v, size_t term) const noexcept {
    return Foldable<F> ? this->block_scales(v) : BlockReader<F>::scales(v, term);
  }

  [[nodiscard]] QKERN_INLINE F32 offsets(size_t v, size_t term) const noexcept {
    return bias_offsets(scales(v, term));
  }

  [[nodiscard]] QKERN_INLINE I32 factors(size_t v, size_t span) const noexcept {
    return Dot::factors(this->sub_scales(v, span));
  }
};

/// Decoded once, without loss, for all the tiles that go by. A block is one group: its weights, and
/// then a line for each of the other things that the scheme and the Dot need.
template <class TheDot, class TheScheme>
class ExpandedStrip {
 public:
  using Dot = TheDot;
  using Scheme = TheScheme;
  using Weights = decltype(Dot::weights(I32{}));

 private:
  static constexpr size_t kWeightsBytes = kGroupQuads * kPanelVectors * sizeof(Weights);
  static constexpr size_t kFirstOffsets = Scheme::kHasScale ? Scheme::kTerms : 0;
  static constexpr size_t kFirstMinima = kFirstOffsets + (kIsBiased<Dot> ? Scheme::kTerms : 0);
  static constexpr size_t kFirstTerms = kFirstMinima + Scheme::kMinima;
  static constexpr size_t kFirstFactors =
      kFirstTerms + (NeedsWeightTerms<Dot> ? Scheme::kSpans : 0);
  static constexpr size_t kLines = kFirstFactors + (Scheme::kJoins ? Scheme::kSpans : 0);

 public:
  static constexpr size_t kGroups = 1;
  static constexpr size_t kBytes = kWeightsBytes + kLines * kLineBytes;
  /// Several tiles share a strip, so each has little of the next one to fetch.
  static constexpr size_t kFetches = 4;

  QKERN_INLINE explicit ExpandedStrip(PanelCursor panels) noexcept : panels_(panels) {}

  template <size_t kVectors>
  QKERN_INLINE static void enter(size_t /*group*/) noexcept {}

  [[nodiscard]] QKERN_INLINE Weights weights(size_t v, size_t /*group*/,
                                             size_t quad) const noexcept {
    return load_weights<Weights>(
        lanes_at<sizeof(Weights) / kLanes>(panels_, v, weights_at(0, quad)));
  }

  [[nodiscard]] QKERN_INLINE I32 start(size_t v, size_t span, I32 sums) const noexcept {
    if constexpr (NeedsWeightTerms<Dot>) {
      return pin(wrapping_add(sums, line<I32>(v, kFirstTerms + span)));
    } else {
      return sums;
    }
  }

  [[nodiscard]] QKERN_INLINE F32 scales(size_t v, size_t term) const noexcept {
    return line<F32>(v, term);
  }

  [[nodiscard]] QKERN_INLINE F32 offsets(size_t v, size_t term) const noexcept {
    return line<F32>(v, kFirstOffsets + term);
  }

  [[nodiscard]] QKERN_INLINE F32 minima(size_t v, size_t index) const noexcept {
    return line<F32>(v, kFirstMinima + index);
  }

  [[nodiscard]] QKERN_INLINE I32 factors(size_t v, size_t span) const noexcept {
    return line<I32>(v, kFirstFactors + span);
  }

  /// Kernel::expand.
  template <Quantized F>
  QKERN_KERNEL static void expand(const std::byte* panel, size_t first, size_t depth,
                                  std::byte* out) noexcept {
    using Packed = PackedStrip<Dot, F, Scheme>;
    panel += first / F::kDepth * Packed::kBytes;
    for (size_t done = 0; done < depth; done += F::kDepth, panel += Packed::kBytes) {
      Packed block(PanelCursor{panel});
      QKERN_UNROLL_BY(1)
      for (size_t group = 0; group < Packed::kGroups; ++group, out += kBytes) {
        block.template enter<kPanelVectors>(group);
        QKERN_UNROLL
        for (size_t v = 0; v < kPanelVectors; ++v) {
          if constexpr (Scheme::kSpan > F::Scales::kSpan) {
            fold_weights<F>(block, v, group, out);
          } else {
            expand_weights(block, v, group, out);
          }
          expand_scales(block, v, group, out);
        }
      }
    }
  }

 private:
  static constexpr size_t weights_at(size_t v, size_t quad) noexcept {
    return (quad * kPanelVectors + v) * sizeof(Weights);
  }

  template <class Vector>
  [[nodiscard]] QKERN_INLINE Vector line(size_t v, size_t index) const noexcept {
    return load_as<Vector>(lanes_at<kWordBytes>(panels_, v, kWeightsBytes + index * kLineBytes));
  }

  /// For a scheme that takes a format's two spans for one.
  template <Foldable F>
  QKERN_INLINE static void fold_weights(const BlockReader<F>& block, size_t v, size_t group,
                                        std::byte* out) noexcept {
    using Spans = SchemeOf<F>;
    QKERN_UNROLL
    for (size_t span = 0; span < Spans::kSpans; ++span) {
      const I32 subs = block.sub_scales(v, group * Spans::kSpans + span);
      QKERN_UNROLL
      for (size_t quad = span * Spans::kQuads; quad < (span + 1) * Spans::kQuads; ++quad) {
        store_weights(out + weights_at(v, quad),
                      Dot::weights(block.folded_bytes(v, group, quad, subs)));
      }
    }
  }

  template <class Packed>
  QKERN_INLINE static void expand_weights(const Packed& block, size_t v, size_t group,
                                          std::byte* __restrict out) noexcept {
    [[maybe_unused]] std::byte* const lines = out + kWeightsBytes + v * sizeof(I32);
    QKERN_UNROLL
    for (size_t span = 0; span < Scheme::kSpans; ++span) {
      [[maybe_unused]] I32 terms = splat(0);
      QKERN_UNROLL
      for (size_t quad = span * Scheme::kQuads; quad < (span + 1) * Scheme::kQuads; ++quad) {
        const Weights quad_weights = block.weights(v, group, quad);
        store_weights(out + weights_at(v, quad), quad_weights);
        if constexpr (NeedsWeightTerms<Dot>) terms = Dot::add_weight_terms(terms, quad_weights);
      }
      if constexpr (NeedsWeightTerms<Dot>)
        store_as(lines + (kFirstTerms + span) * kLineBytes, terms);
      if constexpr (Scheme::kJoins) {
        store_as(lines + (kFirstFactors + span) * kLineBytes,
                 block.factors(v, group * Scheme::kSpans + span));
      }
    }
  }

  template <class Packed>
  QKERN_INLINE static void expand_scales(const Packed& block, size_t v, size_t group,
                                         std::byte* __restrict out) noexcept {
    std::byte* const lines = out + kWeightsBytes + v * sizeof(I32);
    QKERN_UNROLL
    for (size_t term = 0; Scheme::kHasScale && term < Scheme::kTerms; ++term) {
      const F32 term_scales = block.scales(v, group * Scheme::kTerms + term);
      store_as(lines + term * kLineBytes, term_scales);
      if constexpr (kIsBiased<Dot>) {
        store_as(lines + (kFirstOffsets + term) * kLineBytes, bias_offsets(term_scales));
      }
    }
    if constexpr (Scheme::kHasMinimum) {
      QKERN_UNROLL
      for (size_t i = 0; i < Scheme::kMinima; ++i) {
        store_as(lines + (kFirstMinima + i) * kLineBytes,
                 block.minima(v, group * Scheme::kMinima + i));
      }
    }
  }

  PanelCursor panels_;
};
