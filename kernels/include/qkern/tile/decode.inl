// The decode stage: a format's packed block as vectors of values and scales.

template <Quantized F>
class BlockReader : public CodeReader<F> {
 public:
  static constexpr size_t kGroups = PackedBlock<F>::kGroups;
  static constexpr size_t kBytes = PackedBlock<F>::kBytes;
  /// One for each line of a group.
  static constexpr size_t kFetches = divide_up(kBytes / kGroups, kLineBytes);

  QKERN_INLINE explicit BlockReader(PanelCursor panels) noexcept : CodeReader<F>(panels) {}

  /// A quad's values plus the format's offset, one a byte.
  [[nodiscard]] QKERN_INLINE I32 bytes(size_t v, size_t group, size_t quad) const noexcept {
    if constexpr (F::Values::kIsTable) {
      return look_up(F::Values::kBytes, codes(v, group, quad));
    } else {
      return codes(v, group, quad);
    }
  }

  /// Words that hold a quad's four values, each whole in its byte.
  [[nodiscard]] QKERN_INLINE I32 words(size_t v, size_t group, size_t quad) const noexcept {
    if constexpr (kAreCodes) {
      if (is_in_place(quad)) return this->line(v, group, Layout::whole(quad).line);
    }
    return bytes(v, group, quad);
  }

  /// Value `i` of the quad that those words are for.
  QKERN_INLINE static F32 values(I32 quad_words, size_t quad, size_t i) noexcept {
    const int bit = 8 * static_cast<int>(i) + (is_in_place(quad) ? Layout::whole(quad).from : 0);
    constexpr int kBits = kAreCodes ? F::Codes::kBits : 8;
    return field_values<kBits, F::Values::kOffset>(quad_words, bit);
  }

  /// Times kScaleLift.
  [[nodiscard]] QKERN_INLINE F32 scales(size_t v, size_t span) const noexcept {
    if constexpr (Scales::kType == ScaleType::per_row) {
      return splat(1.0F);
    } else if constexpr (Scales::kType == ScaleType::power_of_two) {
      static_assert(kScaleLift<F> == 4);  // so this is 2^(e - 126)
      const I32 exponents = load_bytes(lanes_at<1>(panels_, v, 0)) + splat(1);
      return as_floats((exponents & splat(0xff)) << 23);
    } else if constexpr (Scales::kType == ScaleType::small_float) {
      const I32 bits = as_bits(load_e4m3(lanes_at<1>(panels_, v, Packed::sub_scales_at(span))));
      const I32 is_not_7f = (this->sub_scales(v, span) - splat(0x7f)) >> 31;
      return as_floats(bits & is_not_7f & splat(INT32_MAX));
    } else if constexpr (Scales::kHasSubScales) {
      return block_scales(v) * to_floats(this->sub_scales(v, span));
    } else {
      return block_scales(v);
    }
  }

  [[nodiscard]] QKERN_INLINE F32 block_scales(size_t v) const noexcept { return halves(v, 0); }

  /// A quad's values times `subs`, less the lowest such product, one a byte. Each result fits its
  /// byte, so whatever is carried between bytes on the way cancels.
  [[nodiscard]] QKERN_INLINE I32 folded_bytes(size_t v, size_t group, size_t quad,
                                              I32 subs) const noexcept {
    constexpr int32_t kEachByte = 0x01010101;
    const I32 of_code_zero = splat(-kFoldedRange<F>.lowest) - subs * splat(F::Values::kOffset);
    return wrapping_add(wrapping_multiply(codes(v, group, quad), subs),
                        wrapping_multiply(of_code_zero, splat(kEachByte)));
  }

  [[nodiscard]] QKERN_INLINE F32 minima(size_t v, size_t span) const noexcept {
    if constexpr (Scales::kHasSubScales) {
      const I32 subs = load_bytes(lanes_at<1>(panels_, v, Packed::sub_minima_at(span)));
      return -(halves(v, Packed::kMinimaAt) *
               to_floats(Packed::kSubsShareAByte ? (subs >> 4) & splat(15) : subs));
    } else {
      return halves(v, Packed::kMinimaAt);
    }
  }

 private:
  using Packed = PackedBlock<F>;
  using Layout = typename Packed::Layout;
  using Scales = typename F::Scales;

  using CodeReader<F>::codes;
  using CodeReader<F>::panels_;

  /// Whether the panel's own bits are the values, but for the offset.
  static constexpr bool kAreCodes =
      !Indirect<F> && !F::Values::kIsTable && F::Values::kDoublings == 0;

  static constexpr bool is_in_place(size_t quad) noexcept {
    return kAreCodes && quad < Layout::kWholeQuads;
  }

  [[nodiscard]] QKERN_INLINE F32 halves(size_t v, size_t offset) const noexcept {
    return load_halves(lanes_at<2>(panels_, v, offset));
  }
};

/// Gives a tile's sums their first values, if it is the first to add to them.
template <size_t kRows, size_t kPanels>
QKERN_INLINE void start_sums(const TileJob& job) noexcept {
  if (job.first_sums == nullptr) return;
  const auto* first = static_cast<const int32_t*>(job.first_sums);
  auto* sums = static_cast<int32_t*>(job.sums);
  QKERN_UNROLL
  for (size_t v = 0; v < kPanels * kPanelVectors; ++v) {
    const I32 values = load_as<I32>(first + v * kLanes);
    QKERN_UNROLL
    for (size_t r = 0; r < kRows; ++r) store(sums + r * kPatchColumns + v * kLanes, values);
  }
  forget_loads();  // they may be read back as f32
}

template <class Vector>
QKERN_INLINE void store_as(std::byte* to, Vector values) noexcept {
  static_assert(sizeof values == sizeof(I32));
  if constexpr (std::is_same_v<Vector, F32>) {
    store(reinterpret_cast<float*>(to), values);
  } else {
    store(reinterpret_cast<int32_t*>(to), as<I32>(values));
  }
}

// A Dot's weights are one vector or a struct of two. Copied whole, the struct would go through the
// stack.
template <class Weights>
QKERN_INLINE Weights load_weights(const std::byte* from) noexcept {
  if constexpr (sizeof(Weights) == sizeof(I32)) {
    return load(from);
  } else {
    using Half = decltype(Weights::even);
    return {load_as<Half>(from), load_as<Half>(from + sizeof(Half))};
  }
}

template <class Weights>
QKERN_INLINE void store_weights(std::byte* to, const Weights& weights) noexcept {
  if constexpr (sizeof(Weights) == sizeof(I32)) {
    store_as(to, weights);
  } else {
    store_as(to, weights.even);
    store_as(to + sizeof(I32), weights.odd);
  }
}
