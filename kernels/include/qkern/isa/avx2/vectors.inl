// AVX2's vectors.

inline constexpr size_t kLanes = 8;

#include "qkern/isa/shared/native_vectors.inl"

QKERN_INLINE __m256i raw(I32 values) noexcept {
  return as<__m256i>(values);
}
QKERN_INLINE I32 lanes(__m256i values) noexcept {
  return as<I32>(values);
}

QKERN_INLINE F32 multiply_add(F32 a, F32 b, F32 c) noexcept {
  return _mm256_fmadd_ps(a, b, c);
}
QKERN_INLINE I32 truncate(F32 values) noexcept {
  return lanes(_mm256_cvttps_epi32(values));
}
QKERN_INLINE I32 max(I32 a, I32 b) noexcept {
  return lanes(_mm256_max_epi32(raw(a), raw(b)));
}
QKERN_INLINE F64 max(F64 a, F64 b) noexcept {
  return _mm256_max_pd(a, b);
}
QKERN_INLINE F64 min(F64 a, F64 b) noexcept {
  return _mm256_min_pd(a, b);
}

QKERN_INLINE __m128i low_half(I32 values) noexcept {
  return _mm256_castsi256_si128(raw(values));
}
QKERN_INLINE __m128i high_half(I32 values) noexcept {
  return _mm256_extracti128_si256(raw(values), 1);
}

QKERN_INLINE float sum_lanes(F32 values) noexcept {
  __m128 sums = _mm256_castps256_ps128(values) + _mm256_extractf128_ps(values, 1);
  sums += _mm_movehl_ps(sums, sums);
  return _mm_cvtss_f32(sums + _mm_movehdup_ps(sums));
}

QKERN_INLINE int32_t sum_lanes(I32 values) noexcept {
  __m128i sums = _mm_add_epi32(low_half(values), high_half(values));
  sums = _mm_add_epi32(sums, _mm_unpackhi_epi64(sums, sums));
  return _mm_cvtsi128_si32(_mm_add_epi32(sums, _mm_srli_epi64(sums, 32)));
}

QKERN_INLINE int32_t max_lane(I32 values) noexcept {
  __m128i largest = _mm_max_epi32(low_half(values), high_half(values));
  largest = _mm_max_epi32(largest, _mm_unpackhi_epi64(largest, largest));
  return _mm_cvtsi128_si32(_mm_max_epi32(largest, _mm_srli_epi64(largest, 32)));
}

QKERN_INLINE F32 load_halves(const std::byte* from) noexcept {
  return _mm256_cvtph_ps(load_as<__m128i>(from));
}

QKERN_INLINE I32 load_shorts(const std::byte* from) noexcept {
  return lanes(_mm256_cvtepu16_epi32(load_as<__m128i>(from)));
}

QKERN_INLINE I32 look_up(const uint8_t* table, I32 nibbles) noexcept {
  const __m256i both_halves = _mm256_broadcastsi128_si256(load_as<__m128i>(table));
  return lanes(_mm256_shuffle_epi8(both_halves, raw(nibbles)));
}

#include "qkern/isa/shared/look_up_shorts.inl"

/// The high half of each product of unsigned shorts.
QKERN_INLINE I32 multiply_high(I32 left, I32 right) noexcept {
  return lanes(_mm256_mulhi_epu16(raw(left), raw(right)));
}

/// By way of f16, as e4m3_to_float goes.
QKERN_INLINE F32 load_e4m3(const std::byte* from) noexcept {
  const __m128i shorts = _mm_cvtepi8_epi16(_mm_cvtsi64_si128(read_unaligned<int64_t>(from)));
  return _mm256_cvtph_ps(_mm_slli_epi16(shorts, 7) & _mm_set1_epi16(~0x4000)) * 256;
}

QKERN_INLINE I32 load_bytes(const void* from) noexcept {
  return lanes(_mm256_cvtepi8_epi32(_mm_cvtsi64_si128(read_unaligned<int64_t>(from))));
}

QKERN_INLINE void store_bytes(void* to, I32 first, I32 second) noexcept {
  const I32 shorts = lanes(_mm256_packs_epi32(raw(first), raw(second)));
  store(to, _mm_shuffle_epi32(_mm_packs_epi16(low_half(shorts), high_half(shorts)), 0xd8));
}

/// Swaps the middle two quarters, to undo or prepare a shuffle that stays within halves.
QKERN_INLINE F32 swap_middle(F32 values) noexcept {
  return as<F32>(_mm256_permute4x64_pd(as<F64>(values), 0xd8));
}

QKERN_INLINE void load_pairs(const float* from, F32& first, F32& second) noexcept {
  const F32 low = load(from);
  const F32 high = load(from + kLanes);
  first = swap_middle(_mm256_shuffle_ps(low, high, 0x88));
  second = swap_middle(_mm256_shuffle_ps(low, high, 0xdd));
}

QKERN_INLINE void store_pairs(float* to, F32 first, F32 second) noexcept {
  const F32 low = _mm256_unpacklo_ps(first, second);
  const F32 high = _mm256_unpackhi_ps(first, second);
  store(to, _mm256_permute2f128_ps(low, high, 0x20));
  store(to + kLanes, _mm256_permute2f128_ps(low, high, 0x31));
}

QKERN_INLINE F64 load_doubles(const float* from) noexcept {
  return _mm256_cvtps_pd(load_as<__m128>(from));
}

QKERN_INLINE F64 load_doubles(const int32_t* from) noexcept {
  return _mm256_cvtepi32_pd(load_as<__m128i>(from));
}

QKERN_INLINE F64 round_away(F64 values) noexcept {
  const I32 sign = as<I32>(values) & lanes(_mm256_set1_epi64x(INT64_MIN));
  const F64 half = as<F64>(sign | as<I32>(splat(kUnderHalfDouble)));
  return _mm256_round_pd(values + half, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
}

QKERN_INLINE I32 low_words(F64 first, F64 second) noexcept {
  return as_bits(swap_middle(_mm256_shuffle_ps(as<F32>(first), as<F32>(second), 0x88)));
}

QKERN_INLINE I32 load_quad(const int8_t* values) noexcept {
  return splat(read_unaligned<int32_t>(values));
}

#include "qkern/isa/shared/field_values.inl"
