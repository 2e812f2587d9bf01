// The two forms in which a scaled tile finds its weights, a block of depth at a time. Each has:
//
//   Dot, Scheme; kGroups and kBytes of a block; kFetches, the prefetches to a group
//   weights(v, group, quad)     as the Dot wants them
//   start(v, span, sums)        the first sums of a span, given the activations' share
//   scales(v, span), minima(v, span)

/// Decoded in registers, for too few rows to repay anything else.
template <class TheDot, Quantized F>
requires DotFor<TheDot, OperandsOf<F>>
struct PackedStrip : BlockReader<F> {
  using Dot = TheDot;
  using Scheme = SchemeOf<F>;

  QKERN_INLINE explicit PackedStrip(PanelCursor panels) noexcept : BlockReader<F>(panels) {}

  [[nodiscard]] QKERN_INLINE auto weights(size_t v, size_t group, size_t quad) const noexcept {
    return Dot::weights(this->bytes(v, group, quad));
  }

  QKERN_INLINE static I32 start(size_t /*v*/, size_t /*span*/, I32 sums) noexcept {
    static_assert(!NeedsWeightTerms<Dot>, "only expanding computes the weights' terms");
    return sums;
  }
};

/// Decoded once, without loss, for all the tiles that go by. A block is one group: its weights, and
/// then for each span whichever of scales, minima and terms there are.
template <class TheDot, class TheScheme>
class ExpandedStrip {
 public:
  using Dot = TheDot;
  using Scheme = TheScheme;
  using Weights = decltype(Dot::weights(I32{}));

 private:
  static constexpr size_t kWeightsBytes = kGroupQuads * kPanelVectors * sizeof(Weights);
  static constexpr size_t kMinimaLine = Scheme::kHasScale;
  static constexpr size_t kTermsLine = kMinimaLine + Scheme::kHasMinimum;
  static constexpr size_t kSpanLines = kTermsLine + NeedsWeightTerms<Dot>;

 public:
  static constexpr size_t kGroups = 1;
  static constexpr size_t kBytes = kWeightsBytes + Scheme::kSpans * kSpanLines * kLineBytes;
  /// Several tiles share a strip, so each has little of the next one to fetch.
  static constexpr size_t kFetches = 4;

  QKERN_INLINE explicit ExpandedStrip(PanelCursor panels) noexcept : panels_(panels) {}

  [[nodiscard]] QKERN_INLINE Weights weights(size_t v, size_t /*group*/,
                                             size_t quad) const noexcept {
    return load_weights<Weights>(
        lanes_at<sizeof(Weights) / kLanes>(panels_, v, weights_at(0, quad)));
  }

  [[nodiscard]] QKERN_INLINE I32 start(size_t v, size_t span, I32 sums) const noexcept {
    if constexpr (NeedsWeightTerms<Dot>) {
      return pin(wrapping_add(sums, load(span_line(v, span, kTermsLine))));
    } else {
      return sums;
    }
  }

  [[nodiscard]] QKERN_INLINE F32 scales(size_t v, size_t span) const noexcept {
    return load_as<F32>(span_line(v, span, 0));
  }

  [[nodiscard]] QKERN_INLINE F32 minima(size_t v, size_t span) const noexcept {
    return load_as<F32>(span_line(v, span, kMinimaLine));
  }

  /// Kernel::expand.
  template <Quantized F>
  requires DotFor<Dot, OperandsOf<F>> QKERN_KERNEL static void expand(const std::byte* panel,
                                                                      size_t first, size_t depth,
                                                                      std::byte* out) noexcept {
    using Reader = BlockReader<F>;
    panel += first / F::kDepth * Reader::kBytes;
    for (size_t done = 0; done < depth; done += F::kDepth, panel += Reader::kBytes) {
      const Reader block(PanelCursor{panel});
      QKERN_UNROLL_BY(1)
      for (size_t group = 0; group < Reader::kGroups; ++group, out += kBytes) {
        QKERN_UNROLL
        for (size_t v = 0; v < kPanelVectors; ++v) expand_group(block, v, group, out);
      }
    }
  }

 private:
  static constexpr size_t weights_at(size_t v, size_t quad) noexcept {
    return (quad * kPanelVectors + v) * sizeof(Weights);
  }

  static constexpr size_t line_at(size_t span, size_t line) noexcept {
    return kWeightsBytes + (span * kSpanLines + line) * kLineBytes;
  }

  [[nodiscard]] QKERN_INLINE const std::byte* span_line(size_t v, size_t span,
                                                        size_t line) const noexcept {
    return lanes_at<kWordBytes>(panels_, v, line_at(span, line));
  }

  template <class Reader>
  QKERN_INLINE static void expand_group(const Reader& block, size_t v, size_t group,
                                        std::byte* __restrict out) noexcept {
    QKERN_UNROLL
    for (size_t span = 0; span < Scheme::kSpans; ++span) {
      [[maybe_unused]] I32 terms = splat(0);
      QKERN_UNROLL
      for (size_t quad = span * Scheme::kQuads; quad < (span + 1) * Scheme::kQuads; ++quad) {
        const Weights quad_weights = Dot::weights(block.bytes(v, group, quad));
        store_weights(out + weights_at(v, quad), quad_weights);
        if constexpr (NeedsWeightTerms<Dot>) terms = Dot::add_weight_terms(terms, quad_weights);
      }
      const size_t in_block = group * Scheme::kSpans + span;
      std::byte* const to = out + v * sizeof(I32);
      if constexpr (Scheme::kHasScale) store_as(to + line_at(span, 0), block.scales(v, in_block));
      if constexpr (Scheme::kHasMinimum) {
        store_as(to + line_at(span, kMinimaLine), block.minima(v, in_block));
      }
      if constexpr (NeedsWeightTerms<Dot>) store_as(to + line_at(span, kTermsLine), terms);
    }
  }

  PanelCursor panels_;
};
