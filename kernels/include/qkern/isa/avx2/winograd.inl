// The exact int8 product by Winograd's inner product:
//
//   a0*w0 + a1*w1 = (a0 + w1) * (a1 + w0) - a0*a1 - w0*w1
//
// It trades half the multiplies, which two ports can do, for additions, which any can. The a0*a1 go
// into each group's start, and the w0*w1 are the weights' pair terms. Sums wrap modulo 2^32.

template <size_t kDepth>
struct WinogradDot : WideningDot<kDepth> {
  QKERN_INLINE static I32 store_block(const int8_t* values, int8_t* plane, I32 totals) noexcept {
    totals = WideningDot<kDepth>::store_block(values, plane, totals);
    return totals + multiply_pairs(load_as<I32>(plane), load_as<I32>(plane + kDepth));
  }

  QKERN_INLINE static I32 accumulate(I32 sums, const EvenOdd& w, const EvenOdd& a) noexcept {
    return pin(sums + multiply_pairs(add_shorts(a.even, w.odd), add_shorts(a.odd, w.even)));
  }
};

/// The same on weights that are split once for all the tiles of a strip.
template <size_t kDepth>
struct WidenedWinogradDot : WinogradDot<kDepth> {
  using Format = WeightFormat<16, false>;  // for its strides; the offset is still RowInt8's
  static constexpr size_t kStepQuads = 8;

  QKERN_INLINE static EvenOdd weights(const std::byte* words, size_t /*quad*/) noexcept {
    return {load(words), load(words + kLineBytes)};
  }

  QKERN_INLINE static I32 half(I32 words, size_t index) noexcept {
    const EvenOdd wide = split_unsigned(words);
    return index == 0 ? wide.even : wide.odd;
  }

  static constexpr auto expand = split_lines<RowInt8, WidenedWinogradDot>;
};

/// compute_pair_terms, for weights that are packed anew on every call.
QKERN_KERNEL void pair_terms(const std::byte* panel, size_t bytes, uint32_t* terms) noexcept {
  for (size_t v = 0; v < kPanelVectors; ++v) {
    U32 sums{};
    for (size_t offset = v * kVectorBytes; offset < bytes; offset += kLineBytes) {
      const EvenOdd wide = split_unsigned(load(panel + offset));
      sums -= as<U32>(multiply_pairs(wide.even, wide.odd));
    }
    store(terms + v * kLanes, sums);
  }
}

template <class Dot>
inline constexpr Kernel<int8_t> kWinogradKernel = [] {
  Kernel<int8_t> kernel = dot_kernel<Dot, int8_t, 4>();
  kernel.pair_terms = pair_terms;
  return kernel;
}();
