// The Dot of any tier with an instruction that adds four byte products to each 32-bit lane.
// The tier provides:
//
//   kUnsignedWeights                     whether that instruction takes one operand unsigned
//   dot_bytes(sums, weights, values)     the instruction
//   load_quad(values)                    four activations, as dot_quad wants them
//   dot_quad(sums, weights, quad)        the instruction, with the same four in every lane
//   dot_shorts(sums, left, right)        adds a product of numbers that fit int16, which are the
//                                        low halves of `left` and short_factors(right)
//   kRepaysBiasedSums                    whether to use Biased (tile/scaled_tiles.inl)

QKERN_INLINE I32 flip_top_bits(I32 bytes) noexcept {
  return bytes ^ splat(static_cast<int32_t>(0x80808080));
}

/// With `kFlips`, weights become signed bytes, each less by 128.
template <bool kFlips>
struct ByteDot {
  template <class Operands>
  static constexpr bool kExactFor = Operands::kDepth <= kLargestInt32Depth &&
                                    (kFlips
                                         ? !kUnsignedWeights
                                         : kUnsignedWeights || Operands::kHighestByte <= INT8_MAX);
  static constexpr size_t kQuadBytes = 4;
  static constexpr bool kRepaysBias = kRepaysBiasedSums;

  template <class Operands>
  QKERN_INLINE static Arranged arrange(const int8_t* values, size_t count, int8_t* out) noexcept {
    I32 totals = splat(0);
    for (size_t i = 0; i < count; i += 16) {
      std::memcpy(out + i, values + i, 16);
      QKERN_UNROLL
      for (size_t j = 0; j < 16; j += kLanes) totals = totals + load_bytes(values + i + j);
    }
    const int32_t sum = sum_lanes(totals);
    return {.terms = {.start = ((kFlips ? 128 : 0) - Operands::kOffset) * sum, .correction = 0},
            .total = sum};
  }

  QKERN_INLINE static I32 weights(I32 bytes) noexcept {
    return kFlips ? flip_top_bits(bytes) : bytes;
  }

  QKERN_INLINE static I32 activations(const int8_t* quad) noexcept { return load_quad(quad); }

  QKERN_INLINE static I32 start(const DotTerms& terms) noexcept { return pin(splat(terms.start)); }

  QKERN_INLINE static I32 accumulate(I32 sums, I32 w, I32 a) noexcept {
    return dot_quad(sums, w, a);
  }

  QKERN_INLINE static I32 total(I32 sums, const DotTerms& /*terms*/) noexcept { return sums; }

  QKERN_INLINE static I32 factors(I32 sub_scales) noexcept { return short_factors(sub_scales); }

  QKERN_INLINE static I32 add_multiple(I32 to, I32 sums, I32 by) noexcept {
    return dot_shorts(to, sums, by);
  }
};

template <class Operands>
using DirectDot = ByteDot<!kUnsignedWeights && (Operands::kHighestByte > INT8_MAX)>;

template <class Operands>
using ExpandedDot = DirectDot<Operands>;

using ExactDot = DirectDot<ExactOperands8>;

struct RowDot {
  static constexpr size_t kStep = sizeof(I32);
  static constexpr int32_t kBias = kUnsignedWeights ? 128 : 0;

  QKERN_INLINE static I32 activations(const int8_t* a) noexcept { return load_as<I32>(a); }

  QKERN_INLINE static I32 accumulate(I32 sums, const int8_t* b, I32 a) noexcept {
    const I32 bytes = load_as<I32>(b);
    return dot_bytes(sums, kUnsignedWeights ? flip_top_bits(bytes) : bytes, a);
  }
};
