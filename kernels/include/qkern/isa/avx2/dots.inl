// How AVX2, which has no dot-product instruction, multiplies bytes. Each struct is a Dot; ByteDot
// in shared/byte_dot.inl describes the members.

/// Adds neighbouring int16 products.
QKERN_INLINE I32 multiply_pairs(I32 a, I32 b) noexcept {
  return lanes(_mm256_madd_epi16(raw(a), raw(b)));
}

QKERN_INLINE I32 add_shorts(I32 a, I32 b) noexcept {
  return lanes(_mm256_add_epi16(raw(a), raw(b)));
}

inline constexpr int32_t kTwoOnes = 0x00010001;

/// int4: vpmaddubsw into int16 sums. They may wrap on the way, but with the offset taken out each
/// ends as 32 products of at most 8 * 127, which fits.
template <class WeightFormat>
struct NibbleDot {
  using Format = WeightFormat;
  static constexpr size_t kGroupDepth = std::min<size_t>(Format::kLargestGroup, 64);
  static constexpr size_t kPlanes = 1;

  static constexpr size_t kSumsInFlight = 4;

  QKERN_INLINE static I32 store_block(const int8_t* values, int8_t* plane, I32 totals) noexcept {
    const I32 block = load_as<I32>(values);
    store(plane, block);
    return accumulate(totals, splat(Format::kOffset * 0x01010101), block);
  }

  QKERN_INLINE static int32_t start(I32 totals) noexcept {
    __m128i sums = _mm_add_epi16(low_half(totals), high_half(totals));
    sums = _mm_add_epi16(sums, _mm_unpackhi_epi64(sums, sums));
    sums = _mm_add_epi16(sums, _mm_srli_epi64(sums, 32));
    return _mm_cvtsi128_si32(_mm_sub_epi16(_mm_setzero_si128(), sums));
  }

  QKERN_INLINE static I32 weights(const std::byte* words, size_t quad) noexcept {
    return nibble_quad(load(words), quad);
  }

  QKERN_INLINE static I32 activations(const int8_t* quad) noexcept { return load_quad(quad); }

  QKERN_INLINE static I32 accumulate(I32 sums, I32 weights, I32 activations) noexcept {
    return pin(add_shorts(sums, lanes(_mm256_maddubs_epi16(raw(weights), raw(activations)))));
  }

  QKERN_INLINE static I32 combine(I32 left, I32 right) noexcept { return add_shorts(left, right); }
  QKERN_INLINE static I32 widen(I32 sums) noexcept { return multiply_pairs(sums, splat(kTwoOnes)); }
};

/// Expands a strip to two lines for each of its own: `Dot::half` 0 and 1 of their words.
template <class Packed, class Dot>
QKERN_KERNEL void split_lines(const TileJob& job, std::byte* out) noexcept {
  const std::byte* end = job.weights + Packed::panel_bytes(job.depth);
  for (const std::byte* block = job.weights; block != end; block += Packed::kBlockBytes) {
    std::memcpy(out, block, Packed::kBlockHeaderBytes);
    out += Packed::kBlockHeaderBytes;
    QKERN_UNROLL
    for (size_t line = Packed::kBlockHeaderBytes; line < Packed::kBlockBytes;
         line += kLineBytes, out += 2 * kLineBytes) {
      QKERN_UNROLL
      for (size_t offset = 0; offset < kLineBytes; offset += kVectorBytes) {
        const I32 words = load(block + line + offset);
        store(out + offset, Dot::half(words, 0));
        store(out + offset + kLineBytes, Dot::half(words, 1));
      }
    }
  }
}

/// The same as NibbleDot on weights that are unpacked once for all the tiles of a strip.
template <class Packed>
struct UnpackedNibbleDot : NibbleDot<Packed> {
  using Format = WeightFormat<8, Packed::kBlockScales>;  // the offset is still Packed's
  static constexpr size_t kStepQuads = Packed::kBlockScales ? 8 : 2;

  QKERN_INLINE static I32 weights(const std::byte* words, size_t /*quad*/) noexcept {
    return load(words);
  }

  QKERN_INLINE static I32 half(I32 words, size_t index) noexcept {
    return nibble_quad(words, index);
  }

  static constexpr auto expand = split_lines<Packed, UnpackedNibbleDot>;
};

/// Bytes 0 and 2, and bytes 1 and 3, of each lane as int16.
struct EvenOdd {
  I32 even;
  I32 odd;
};

QKERN_INLINE EvenOdd split_unsigned(I32 bytes) noexcept {
  return {bytes & splat(0x00ff00ff), lanes(_mm256_srli_epi16(raw(bytes), 8))};
}

/// int8: vpmaddubsw would saturate, so both sides are widened to int16 for vpmaddwd.
template <size_t kDepth>
struct WideningDot {
  using Format = RowInt8;
  static constexpr size_t kGroupDepth = kDepth;
  static constexpr size_t kPlanes = 2;
  static constexpr size_t kSumsInFlight = 4;

  QKERN_INLINE static I32 store_block(const int8_t* values, int8_t* plane, I32 totals) noexcept {
    const auto block = load_as<__m256i>(values);
    const I32 even = lanes(_mm256_srai_epi16(_mm256_slli_epi16(block, 8), 8));
    const I32 odd = lanes(_mm256_srai_epi16(block, 8));
    store(plane, even);
    store(plane + kDepth, odd);
    return totals + multiply_pairs(add_shorts(even, odd), splat(Format::kOffset * kTwoOnes));
  }

  QKERN_INLINE static int32_t start(I32 totals) noexcept { return -sum_lanes(totals); }

  QKERN_INLINE static EvenOdd weights(const std::byte* words, size_t /*quad*/) noexcept {
    return split_unsigned(load(words));
  }

  QKERN_INLINE static EvenOdd activations(const int8_t* quad) noexcept {
    return {load_quad(quad), load_quad(quad + kDepth)};
  }

  QKERN_INLINE static I32 accumulate(I32 sums, const EvenOdd& w, const EvenOdd& a) noexcept {
    return pin(pin(sums + multiply_pairs(a.even, w.even)) + multiply_pairs(a.odd, w.odd));
  }

  QKERN_INLINE static I32 combine(I32 left, I32 right) noexcept { return left + right; }
  QKERN_INLINE static I32 widen(I32 sums) noexcept { return sums; }
};

struct RowDot {
  static constexpr size_t kStep = 16;
  static constexpr int32_t kBias = 0;

  QKERN_INLINE static I32 activations(const int8_t* bytes) noexcept {
    return lanes(_mm256_cvtepi8_epi16(load_as<__m128i>(bytes)));
  }

  QKERN_INLINE static I32 accumulate(I32 sums, const int8_t* b, I32 a) noexcept {
    return sums + multiply_pairs(activations(b), a);
  }
};
