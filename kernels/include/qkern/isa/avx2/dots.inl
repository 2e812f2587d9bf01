// How AVX2, which has no dot-product instruction, multiplies bytes.

/// Adds neighbouring int16 products.
QKERN_INLINE I32 multiply_pairs(I32 a, I32 b) noexcept {
  return lanes(_mm256_madd_epi16(raw(a), raw(b)));
}

QKERN_INLINE I32 add_shorts(I32 a, I32 b) noexcept {
  return as<I32>(as<U16>(a) + as<U16>(b));
}

inline constexpr int32_t kTwoOnes = 0x00010001;

QKERN_INLINE I32 add_halves(I32 shorts) noexcept {
  return multiply_pairs(shorts, splat(kTwoOnes));
}

/// vpmaddubsw, which cannot saturate on weights that suit a PairDot.
struct PairProducts {
  static constexpr size_t kQuadBytes = 4;

  QKERN_INLINE static uint32_t arrange_pairs(const int8_t* values, size_t count,
                                             int8_t* out) noexcept {
    __m128i totals = _mm_setzero_si128();
    for (size_t i = 0; i < count; i += 16) {
      const auto sixteen = load_as<__m128i>(values + i);
      store(out + i, sixteen);
      totals = _mm_add_epi16(totals, _mm_maddubs_epi16(_mm_set1_epi8(1), sixteen));
    }
    totals = _mm_add_epi16(totals, _mm_unpackhi_epi64(totals, totals));
    totals = _mm_add_epi16(totals, _mm_srli_epi64(totals, 32));
    return static_cast<uint32_t>(_mm_cvtsi128_si32(totals));
  }

  QKERN_INLINE static I32 weights(I32 bytes) noexcept { return bytes; }
  QKERN_INLINE static I32 activations(const int8_t* quad) noexcept { return load_quad(quad); }

  QKERN_INLINE static I32 multiply(I32 w, I32 a) noexcept {
    return lanes(_mm256_maddubs_epi16(raw(w), raw(a)));
  }

  /// In both halves of each lane.
  QKERN_INLINE static I32 factors(I32 sub_scales) noexcept {
    const __m256i order = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 1, 0, 1, 4, 5, 4, 5, 8, 9, 8, 9, 12, 13, 12, 13));
    return lanes(_mm256_shuffle_epi8(raw(sub_scales), order));
  }

  QKERN_INLINE static I32 multiple(I32 shorts, I32 by) noexcept {
    return multiply_pairs(shorts, by);
  }
};

#include "qkern/isa/shared/pair_dot.inl"

/// Weights of 7 bits: vpmaddubsw cannot saturate, but its sums must be widened at once.
struct SevenBitDot : PairProducts {
  template <class Operands>
  static constexpr bool kExactFor = (Operands::kHighestByte <= INT8_MAX) &&
                                    (Operands::kDepth <= kGroupDepth);

  template <class Operands>
  QKERN_INLINE static Arranged arrange(const int8_t* values, size_t count, int8_t* out) noexcept {
    const uint32_t totals = arrange_pairs(values, count, out);
    const int32_t sum = static_cast<int16_t>(totals) + static_cast<int16_t>(totals >> 16);
    return {.terms = {.start = -Operands::kOffset * sum, .correction = 0}, .total = sum};
  }

  QKERN_INLINE static I32 start(const DotTerms& terms) noexcept { return pin(splat(terms.start)); }

  QKERN_INLINE static I32 accumulate(I32 sums, I32 w, I32 a) noexcept {
    return pin(sums + add_halves(multiply(w, a)));
  }

  QKERN_INLINE static I32 total(I32 sums, const DotTerms& /*terms*/) noexcept { return sums; }
};

/// Bytes 0 and 2, and bytes 1 and 3, of each lane as int16.
struct EvenOdd {
  I32 even;
  I32 odd;
};

QKERN_INLINE I32 load_widened(const int8_t* bytes) noexcept {
  return lanes(_mm256_cvtepi8_epi16(load_as<__m128i>(bytes)));
}

/// Any bytes: vpmaddubsw would saturate, so both sides are widened to int16 for vpmaddwd.
struct WideningDot {
  template <class Operands>
  static constexpr bool kExactFor = Operands::kDepth <= kLargestInt32Depth;
  static constexpr size_t kQuadBytes = 8;

  /// Stores each quad's even values, then its odd ones.
  QKERN_INLINE static void store_quads(int8_t* out, I32 widened) noexcept {
    const __m256i order = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 1, 4, 5, 2, 3, 6, 7, 8, 9, 12, 13, 10, 11, 14, 15));
    store(out, _mm256_shuffle_epi8(raw(widened), order));
  }

  template <class Operands>
  QKERN_INLINE static Arranged arrange(const int8_t* values, size_t count, int8_t* out) noexcept {
    I32 totals = splat(0);
    for (size_t i = 0; i < count; i += 16) {
      const I32 widened = load_widened(values + i);
      store_quads(out + 2 * i, widened);
      totals += add_halves(widened);
    }
    const int32_t sum = sum_lanes(totals);
    return {.terms = {.start = -Operands::kOffset * sum, .correction = 0}, .total = sum};
  }

  QKERN_INLINE static EvenOdd weights(I32 bytes) noexcept {
    return {bytes & splat(0x00ff00ff), lanes(_mm256_srli_epi16(raw(bytes), 8))};
  }

  QKERN_INLINE static EvenOdd activations(const int8_t* quad) noexcept {
    return {load_quad(quad), load_quad(quad + 4)};
  }

  QKERN_INLINE static I32 start(const DotTerms& terms) noexcept { return pin(splat(terms.start)); }

  QKERN_INLINE static I32 accumulate(I32 sums, const EvenOdd& w, const EvenOdd& a) noexcept {
    return pin(pin(sums + multiply_pairs(a.even, w.even)) + multiply_pairs(a.odd, w.odd));
  }

  QKERN_INLINE static I32 total(I32 sums, const DotTerms& /*terms*/) noexcept { return sums; }
};

/// The same by Winograd's inner product:
///
///   a0*w0 + a1*w1 = (a0 + w1) * (a1 + w0) - a0*a1 - w0*w1
///
/// It trades half the multiplies, which two ports can do, for additions, which any can.
struct WinogradDot : WideningDot {
  template <class Operands>
  QKERN_INLINE static Arranged arrange(const int8_t* values, size_t count, int8_t* out) noexcept {
    I32 totals = splat(0);
    I32 terms = splat(0);
    for (size_t i = 0; i < count; i += 16) {
      const I32 widened = load_widened(values + i);
      store_quads(out + 2 * i, widened);
      totals += add_halves(widened);
      const I32 odd_then_zero = as<I32>(as<U32>(widened) >> 16);
      terms -=
          multiply_pairs(widened, add_shorts(odd_then_zero, splat(Operands::kOffset * kTwoOnes)));
    }
    return {.terms = {.start = sum_lanes(terms), .correction = 0}, .total = sum_lanes(totals)};
  }

  QKERN_INLINE static I32 add_weight_terms(I32 terms, const EvenOdd& w) noexcept {
    return as<I32>(as<U32>(terms) - as<U32>(multiply_pairs(w.even, w.odd)));
  }

  QKERN_INLINE static I32 accumulate(I32 sums, const EvenOdd& w, const EvenOdd& a) noexcept {
    return pin(sums + multiply_pairs(add_shorts(a.even, w.odd), add_shorts(a.odd, w.even)));
  }
};

struct RowDot {
  static constexpr size_t kStep = 16;
  static constexpr int32_t kBias = 0;

  QKERN_INLINE static I32 activations(const int8_t* a) noexcept { return load_widened(a); }

  QKERN_INLINE static I32 accumulate(I32 sums, const int8_t* b, I32 a) noexcept {
    return sums + multiply_pairs(load_widened(b), a);
  }
};
