// AVX-512's vectors.

inline constexpr size_t kLanes = 16;

#include "qkern/isa/shared/native_vectors.inl"

using HalfF32 [[gnu::vector_size(32)]] = float;
using HalfI32 [[gnu::vector_size(32)]] = int32_t;

// GCC 12 warns of an uninitialised value inside the unmasked forms of several intrinsics.
inline constexpr uint16_t kAllLanes = 0xffff;
inline constexpr uint8_t kAllDoubles = 0xff;

QKERN_INLINE __m512i raw(I32 values) noexcept {
  return as<__m512i>(values);
}
QKERN_INLINE I32 lanes(__m512i values) noexcept {
  return as<I32>(values);
}

QKERN_INLINE F32 multiply_add(F32 a, F32 b, F32 c) noexcept {
  return QKERN_VNNI(_mm512_fmadd_ps)(a, b, c);
}

QKERN_INLINE I32 truncate(F32 values) noexcept {
  return lanes(QKERN_VNNI(_mm512_maskz_cvttps_epi32)(kAllLanes, values));
}

QKERN_INLINE I32 max(I32 a, I32 b) noexcept {
  return a > b ? a : b;
}

QKERN_INLINE F64 max(F64 a, F64 b) noexcept {
  return QKERN_VNNI(_mm512_maskz_max_pd)(kAllDoubles, a, b);
}

QKERN_INLINE F64 min(F64 a, F64 b) noexcept {
  return QKERN_VNNI(_mm512_maskz_min_pd)(kAllDoubles, a, b);
}

template <class Half>
struct Halves {
  Half low;
  Half high;
};

QKERN_INLINE float sum_lanes(F32 values) noexcept {
  auto halves = as<Halves<HalfF32>>(values);
  return avx2::sum_lanes(halves.low + halves.high);
}

QKERN_INLINE int32_t sum_lanes(I32 values) noexcept {
  auto halves = as<Halves<HalfI32>>(values);
  return avx2::sum_lanes(avx2::wrapping_add(halves.low, halves.high));
}

QKERN_INLINE int32_t max_lane(I32 values) noexcept {
  auto halves = as<Halves<HalfI32>>(values);
  return avx2::max_lane(avx2::max(halves.low, halves.high));
}

QKERN_INLINE F32 load_halves(const std::byte* from) noexcept {
  return QKERN_VNNI(_mm512_maskz_cvtph_ps)(kAllLanes, load_as<__m256i>(from));
}

QKERN_INLINE I32 load_shorts(const std::byte* from) noexcept {
  return lanes(QKERN_VNNI(_mm512_maskz_cvtepu16_epi32)(kAllLanes, load_as<__m256i>(from)));
}

QKERN_INLINE I32 look_up(const uint8_t* table, I32 nibbles) noexcept {
  const __m512i every_quarter =
      QKERN_VNNI(_mm512_maskz_broadcast_i32x4)(kAllLanes, load_as<__m128i>(table));
  return lanes(QKERN_VNNI(_mm512_shuffle_epi8)(every_quarter, raw(nibbles)));
}

#include "qkern/isa/avx512_vnni/look_up_shorts.inl"

/// The high half of each product of unsigned shorts.
QKERN_INLINE I32 multiply_high(I32 left, I32 right) noexcept {
  return lanes(QKERN_VNNI(_mm512_mulhi_epu16)(raw(left), raw(right)));
}

/// By way of f16, as e4m3_to_float goes.
QKERN_INLINE F32 load_e4m3(const std::byte* from) noexcept {
  const __m256i shorts = _mm256_cvtepi8_epi16(load_as<__m128i>(from));
  const __m256i halves = _mm256_slli_epi16(shorts, 7) & _mm256_set1_epi16(~0x4000);
  return F32(QKERN_VNNI(_mm512_maskz_cvtph_ps)(kAllLanes, halves)) * 256;
}

QKERN_INLINE I32 load_bytes(const void* from) noexcept {
  return lanes(QKERN_VNNI(_mm512_maskz_cvtepi8_epi32)(kAllLanes, load_as<__m128i>(from)));
}

QKERN_INLINE void store_bytes(void* to, I32 first, I32 second) noexcept {
  using Bytes [[gnu::vector_size(kLanes)]] = int8_t;
  store(to, __builtin_convertvector(first, Bytes));
  store(static_cast<int8_t*>(to) + kLanes, __builtin_convertvector(second, Bytes));
}

/// Indices 0 to 15 pick from `low`, and 16 to 31 from `high`.
QKERN_INLINE F32 pick(F32 low, F32 high, I32 indices) noexcept {
  return QKERN_VNNI(_mm512_permutex2var_ps)(low, raw(indices), high);
}

inline constexpr I32 kEvenLanes = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};

QKERN_INLINE void load_pairs(const float* from, F32& first, F32& second) noexcept {
  first = pick(load(from), load(from + kLanes), kEvenLanes);
  second = pick(load(from), load(from + kLanes), kEvenLanes + 1);
}

QKERN_INLINE void store_pairs(float* to, F32 first, F32 second) noexcept {
  const I32 alternate = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
  store(to, pick(first, second, alternate));
  store(to + kLanes, pick(first, second, alternate + 8));
}

#include "qkern/isa/shared/field_values.inl"

/// For nibbles one operation fewer: a permutation reads only the low 4 bits of its index.
template <int kBits, int kOffset>
requires(kBits == 4) QKERN_INLINE F32 field_values(I32 words, int bit)
noexcept {
  const F32 codes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return QKERN_VNNI(_mm512_maskz_permutexvar_ps)(kAllLanes, raw(words >> bit),
                                                 codes - splat(float{kOffset}));
}

QKERN_INLINE F64 load_doubles(const float* from) noexcept {
  return QKERN_VNNI(_mm512_maskz_cvtps_pd)(kAllDoubles, load_as<__m256>(from));
}

QKERN_INLINE F64 load_doubles(const int32_t* from) noexcept {
  return QKERN_VNNI(_mm512_maskz_cvtepi32_pd)(kAllDoubles, load_as<__m256i>(from));
}

QKERN_INLINE F64 round_away(F64 values) noexcept {
  using I64 [[gnu::vector_size(64)]] = int64_t;
  const F64 half = as<F64>((as<I64>(values) & INT64_MIN) | as<I64>(splat(kUnderHalfDouble)));
  // Far beyond what the result is clamped to, and within int64.
  const F64 bounded = min(max(values + half, splat(-0x1p60)), splat(0x1p60));
  return __builtin_convertvector(__builtin_convertvector(bounded, I64), F64);
}

QKERN_INLINE I32 low_words(F64 first, F64 second) noexcept {
  return as_bits(pick(as<F32>(first), as<F32>(second), kEvenLanes));
}
