// How the portable tier multiplies bytes.

/// Bytes 0 and 2, and bytes 1 and 3, of each lane as int16.
struct EvenOdd {
  I16 even;
  I16 odd;
};

inline I32 add_shorts(I32 a, I32 b) noexcept {
  using U16 = xsimd::batch<uint16_t>;
  return as<I32>(as<U16>(a) + as<U16>(b));
}

inline I32 add_halves(I32 shorts) noexcept {
  return ((shorts << 16) >> 16) + (shorts >> 16);
}

struct PairProducts {
  static constexpr size_t kQuadBytes = 8;

  /// Stores each quad's even values, then its odd ones.
  static uint32_t arrange_pairs(const int8_t* values, size_t count, int8_t* out) noexcept {
    int32_t first = 0;
    int32_t second = 0;
    for (size_t i = 0; i < count; i += kQuadDepth) {
      const int16_t quad[] = {values[i], values[i + 2], values[i + 1], values[i + 3]};
      std::memcpy(out + 2 * i, quad, sizeof quad);
      first += quad[0] + quad[2];
      second += quad[1] + quad[3];
    }
    return static_cast<uint16_t>(first) | static_cast<uint32_t>(second) << 16;
  }

  static EvenOdd weights(I32 bytes) noexcept {
    const I32 low_bytes = splat(0x00ff00ff);
    return {as<I16>(bytes & low_bytes), as<I16>((bytes >> 8) & low_bytes)};
  }

  static EvenOdd activations(const int8_t* quad) noexcept {
    return {as<I16>(splat(read_unaligned<int32_t>(quad))),
            as<I16>(splat(read_unaligned<int32_t>(quad + 4)))};
  }

  static I32 multiply(const EvenOdd& w, const EvenOdd& a) noexcept {
    return as<I32>(w.even * a.even + w.odd * a.odd);
  }

  static I32 factors(I32 sub_scales) noexcept { return sub_scales; }
  static I32 multiple(I32 shorts, I32 by) noexcept { return add_halves(shorts) * by; }
};

#include "qkern/isa/shared/pair_dot.inl"

/// Any bytes. Two products of signed bytes reach 32,768 but never -32,768, so with the weights
/// centred and negated their sum fits int16.
struct NegatedDot : PairProducts {
  template <class Operands>
  static constexpr bool kExactFor = Operands::kDepth <= kLargestInt32Depth;

  template <class Operands>
  static Arranged arrange(const int8_t* values, size_t count, int8_t* out) noexcept {
    arrange_pairs(values, count, out);
    int32_t sum = 0;
    for (size_t i = 0; i < count; ++i) sum += values[i];
    return {.terms = {.start = (128 - Operands::kOffset) * sum, .correction = 0}, .total = sum};
  }

  static EvenOdd weights(I32 bytes) noexcept {
    const EvenOdd wide = PairProducts::weights(bytes);
    return {I16(128) - wide.even, I16(128) - wide.odd};
  }

  static I32 start(const DotTerms& terms) noexcept { return splat(terms.start); }

  static I32 accumulate(I32 sums, const EvenOdd& w, const EvenOdd& a) noexcept {
    return pin(sums - add_halves(multiply(w, a)));
  }

  static I32 total(I32 sums, const DotTerms& /*terms*/) noexcept { return sums; }
};

struct RowDot {
  static constexpr size_t kStep = sizeof(I32);
  static constexpr int32_t kBias = 0;

  static EvenOdd activations(const int8_t* bytes) noexcept {
    const auto pairs = load_as<I16>(bytes);
    return {(pairs << 8) >> 8, pairs >> 8};
  }

  static I32 accumulate(I32 sums, const int8_t* b, const EvenOdd& a) noexcept {
    const EvenOdd w = activations(b);
    return sums - add_halves(as<I32>(I16(0) - w.even * a.even - w.odd * a.odd));
  }
};
