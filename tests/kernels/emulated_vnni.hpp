// The intrinsics of the VNNI tiers, in software: SIMDe's, and the few that SIMDe 0.7 lacks, made
// from the two halves that AVX2 has.
#pragma once

#include <immintrin.h>
#include <simde/x86/avx512/dpbusd.h>
#include <simde/x86/avx512/fmadd.h>
#include <simde/x86/avx512/permutex2var.h>
#include <simde/x86/avx512/shuffle.h>

#include <cstdint>

namespace qkern::emulated {

template <class Whole, class Half>
Whole join(Half low, Half high) {
  const Half halves[2] = {low, high};
  return __builtin_bit_cast(Whole, halves);
}

// The tiers pass a mask of all lanes.
inline __m512 from_halves(std::uint16_t /*all*/, __m256i halves) {
  return join<__m512>(_mm256_cvtph_ps(_mm256_castsi256_si128(halves)),
                      _mm256_cvtph_ps(_mm256_extracti128_si256(halves, 1)));
}

inline __m512i from_bytes(std::uint16_t /*all*/, __m128i bytes) {
  return join<__m512i>(_mm256_cvtepi8_epi32(bytes), _mm256_cvtepi8_epi32(_mm_srli_si128(bytes, 8)));
}

inline __m512i from_shorts(std::uint16_t /*all*/, __m256i shorts) {
  return join<__m512i>(_mm256_cvtepu16_epi32(_mm256_castsi256_si128(shorts)),
                       _mm256_cvtepu16_epi32(_mm256_extracti128_si256(shorts, 1)));
}

inline __m512i in_every_quarter(std::uint16_t /*all*/, __m128i quarter) {
  return join<__m512i>(_mm256_broadcastsi128_si256(quarter), _mm256_broadcastsi128_si256(quarter));
}

inline __m512i truncate(std::uint16_t /*all*/, __m512 values) {
  struct Halves {
    __m256 low;
    __m256 high;
  };
  const auto halves = __builtin_bit_cast(Halves, values);
  return join<__m512i>(_mm256_cvttps_epi32(halves.low), _mm256_cvttps_epi32(halves.high));
}

inline __m512d larger(std::uint8_t /*all*/, __m512d a, __m512d b) {
  return a > b ? a : b;
}

inline __m512d smaller(std::uint8_t /*all*/, __m512d a, __m512d b) {
  return a < b ? a : b;
}

inline __m512d to_doubles(std::uint8_t /*all*/, __m256 values) {
  return __builtin_convertvector(values, __m512d);
}

inline __m512d to_doubles(std::uint8_t /*all*/, __m256i values) {
  return join<__m512d>(_mm256_cvtepi32_pd(_mm256_castsi256_si128(values)),
                       _mm256_cvtepi32_pd(_mm256_extracti128_si256(values, 1)));
}

inline __m512 look_up(std::uint16_t /*all*/, __m512i indices, __m512 table) {
  return simde_mm512_permutex2var_ps(table, indices, table);
}

using Words [[gnu::vector_size(64)]] = std::int32_t;

inline __m512i dot_shorts(__m512i sums, __m512i left, __m512i right) {
  const auto a = __builtin_bit_cast(Words, left), b = __builtin_bit_cast(Words, right);
  return __builtin_bit_cast(__m512i, __builtin_bit_cast(Words, sums) +
                                         (a << 16 >> 16) * (b << 16 >> 16) + (a >> 16) * (b >> 16));
}

inline __m256i dot_shorts(__m256i sums, __m256i left, __m256i right) {
  return _mm256_add_epi32(sums, _mm256_madd_epi16(left, right));
}

inline __m512 dot_bf16(__m512 sums, __m512 left, __m512 right) {
  const auto a = __builtin_bit_cast(Words, left), b = __builtin_bit_cast(Words, right);
  return sums + __builtin_bit_cast(__m512, a & ~0xffff) * __builtin_bit_cast(__m512, b & ~0xffff) +
         __builtin_bit_cast(__m512, a << 16) * __builtin_bit_cast(__m512, b << 16);
}

using Shorts [[gnu::vector_size(64)]] = std::uint16_t;

// Short i of the result is `each(i, a's, b's)`.
template <class Each>
__m512i map_shorts(__m512i a, __m512i b, const Each& each) {
  const auto left = __builtin_bit_cast(Shorts, a), right = __builtin_bit_cast(Shorts, b);
  Shorts result{};
  for (unsigned i = 0; i < 32; ++i)
    result[i] = static_cast<std::uint16_t>(each(i, left[i], right[i]));
  return __builtin_bit_cast(__m512i, result);
}

inline __m512i multiply_high(__m512i a, __m512i b) {
  return map_shorts(a, b, [](unsigned, unsigned x, unsigned y) { return x * y >> 16; });
}

inline std::uint32_t share_bits(__m512i a, __m512i b) {
  std::uint32_t mask = 0;
  map_shorts(
      a, b, [&](unsigned i, unsigned x, unsigned y) { return mask |= (x & y) != 0 ? 1U << i : 0; });
  return mask;
}

inline __m512i blend_shorts(std::uint32_t mask, __m512i a, __m512i b) {
  return map_shorts(
      a, b, [=](unsigned i, unsigned x, unsigned y) { return (mask >> i & 1) != 0 ? y : x; });
}

}  // namespace qkern::emulated

#define simde_mm512_mulhi_epu16 qkern::emulated::multiply_high
#define simde_mm512_test_epi16_mask qkern::emulated::share_bits
#define simde_mm512_mask_blend_epi16 qkern::emulated::blend_shorts
#define simde_mm512_dpwssd_epi32 qkern::emulated::dot_shorts
#define simde_mm256_dpwssd_epi32 qkern::emulated::dot_shorts
#define simde_mm512_maskz_cvtph_ps qkern::emulated::from_halves
#define simde_mm512_maskz_cvtepi8_epi32 qkern::emulated::from_bytes
#define simde_mm512_maskz_cvtepu16_epi32 qkern::emulated::from_shorts
#define simde_mm512_maskz_broadcast_i32x4 qkern::emulated::in_every_quarter
#define simde_mm512_maskz_cvttps_epi32 qkern::emulated::truncate
#define simde_mm512_maskz_max_pd qkern::emulated::larger
#define simde_mm512_maskz_min_pd qkern::emulated::smaller
#define simde_mm512_maskz_cvtps_pd qkern::emulated::to_doubles
#define simde_mm512_maskz_cvtepi32_pd qkern::emulated::to_doubles
#define simde_mm512_maskz_permutexvar_ps qkern::emulated::look_up
