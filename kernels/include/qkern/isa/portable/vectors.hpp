// The portable tier's vectors: xsimd's, at the width that the compiler's flags allow.
// Only what xsimd 8 and 14 spell alike is used.
#pragma once

// GCC 12 warns of an uninitialised value inside its own AVX-512 intrinsics.
#pragma GCC diagnostic push
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <xsimd/xsimd.hpp>
#pragma GCC diagnostic pop

#include <algorithm>

#include "qkern/isa/shared/tier.hpp"

namespace qkern::detail::inline QKERN_FLAGS::portable {

using F32 = xsimd::batch<float>;
using I32 = xsimd::batch<int32_t>;
using F64 = xsimd::batch<double>;
using I16 = xsimd::batch<int16_t>;
inline constexpr size_t kLanes = F32::size;

using xsimd::max;
using xsimd::min;

inline F32 splat(float value) noexcept {
  return F32(value);
}
inline F64 splat(double value) noexcept {
  return F64(value);
}
inline I32 splat(int32_t value) noexcept {
  return I32(value);
}

template <class To, class From>
To as(From value) noexcept {
  return __builtin_bit_cast(typename To::register_type, value.data);
}

template <class Vector>
Vector load_as(const void* from) noexcept {
  typename Vector::register_type value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

inline F32 load(const float* from) noexcept {
  return load_as<F32>(from);
}
inline I32 load(const int32_t* from) noexcept {
  return load_as<I32>(from);
}
inline I32 load(const std::byte* from) noexcept {
  return load_as<I32>(from);
}

// Not templates, so that they win over xsimd::store, which needs an aligned address.
inline void store(float* to, F32 values) noexcept {
  values.store_unaligned(to);
}
inline void store(int32_t* to, I32 values) noexcept {
  values.store_unaligned(to);
}
inline void store(double* to, F64 values) noexcept {
  values.store_unaligned(to);
}

template <class Vector>
Vector settle(Vector value) noexcept {
  QKERN_SETTLE(value.data);
  return value;
}

inline I32 pin(I32 sums) noexcept {
  return settle(sums);
}

inline I32 as_bits(F32 values) noexcept {
  return as<I32>(values);
}
inline F32 as_floats(I32 bits) noexcept {
  return as<F32>(bits);
}
inline F32 to_floats(I32 values) noexcept {
  return xsimd::batch_cast<float>(values);
}
inline I32 truncate(F32 values) noexcept {
  return xsimd::batch_cast<int32_t>(values);
}
inline I32 wrapping_add(I32 left, I32 right) noexcept {
  using U32 = xsimd::batch<uint32_t>;
  return as<I32>(as<U32>(left) + as<U32>(right));
}
inline I32 wrapping_multiply(I32 left, I32 right) noexcept {
  using U32 = xsimd::batch<uint32_t>;
  return as<I32>(as<U32>(left) * as<U32>(right));
}
inline I32 multiply_shorts(I32 left, I32 right) noexcept {
  using U16 = xsimd::batch<uint16_t>;
  return as<I32>(as<U16>(left) * as<U16>(right));
}
inline I32 shift_left(I32 words, int count) noexcept {
  return as<I32>(as<xsimd::batch<uint32_t>>(words) << count);
}
/// The high half of each product of unsigned shorts.
inline I32 multiply_high(I32 left, I32 right) noexcept {
  using U32 = xsimd::batch<uint32_t>;
  const U32 a = as<U32>(left), b = as<U32>(right), low(0xffff);
  return as<I32>((((a & low) * (b & low)) >> 16) | (((a >> 16) * (b >> 16)) & ~low));
}
inline F32 multiply_add(F32 a, F32 b, F32 c) noexcept {
  return xsimd::fma(a, b, c);
}

template <class T>
T sum_lanes(xsimd::batch<T> values) noexcept {
  T lanes[kLanes];
  store(lanes, values);
  for (size_t half = kLanes / 2; half != 0; half /= 2) {
    for (size_t i = 0; i < half; ++i) lanes[i] += lanes[i + half];
  }
  return lanes[0];
}

inline int32_t max_lane(I32 values) noexcept {
  int32_t lanes[kLanes];
  store(lanes, values);
  return *std::max_element(lanes, lanes + kLanes);
}

/// A vector whose lane i is `lane(i)`.
template <class Vector, class Lane>
Vector gather(const Lane& lane) noexcept {
  typename Vector::value_type lanes[Vector::size];
  QKERN_UNROLL
  for (size_t i = 0; i < Vector::size; ++i) lanes[i] = lane(i);
  return load_as<Vector>(lanes);
}

inline I32 load_shorts(const std::byte* from) noexcept {
  using Shorts [[gnu::vector_size(kLanes * 2)]] = uint16_t;
  using Words [[gnu::vector_size(kLanes * 4)]] = int32_t;
  const Words words = __builtin_convertvector(read_unaligned<Shorts>(from), Words);
  return load_as<I32>(&words);
}

/// Finite f16 values, by arithmetic that meets no subnormal f32.
inline F32 load_halves(const std::byte* from) noexcept {
  const I32 halves = load_shorts(from);
  const F32 if_normal = as_floats(((halves & splat(0x7fff)) << 13) + splat(112 << 23));
  const F32 if_subnormal = if_normal + if_normal - splat(0x1p-14F);
  return as_floats(as_bits(min(if_normal, if_subnormal)) | (halves >> 15) << 31);
}

/// A tree of selections, since SSE2 has no shuffle of bytes.
inline I32 look_up(const uint8_t* table, I32 nibbles) noexcept {
  const auto entry = [table](size_t i) {
    return splat(static_cast<int32_t>(table[i] * 0x01010101U));
  };
  I32 choices[16];
  QKERN_UNROLL
  for (size_t i = 0; i < 16; ++i) choices[i] = entry(i);
  QKERN_UNROLL
  for (int bit = 3; bit >= 0; --bit) {
    const I32 ones = (nibbles >> bit) & splat(0x01010101);
    const I32 is_set = as<I32>((as<I16>(ones) << 8) - as<I16>(ones));
    const int half = 1 << bit;
    QKERN_UNROLL
    for (int i = 0; i < half; ++i) {
      choices[i] = choices[i] ^ ((choices[i] ^ choices[i + half]) & is_set);
    }
  }
  return choices[0];
}

inline I32 load_bytes(const void* from) noexcept {
  return gather<I32>([=](size_t i) { return static_cast<const int8_t*>(from)[i]; });
}

/// Finite E4M3 values, by the arithmetic of load_halves.
inline F32 load_e4m3(const std::byte* from) noexcept {
  const I32 bytes = load_bytes(from);
  const F32 if_normal = as_floats(((bytes & splat(0x7f)) << 20) + splat(120 << 23));
  const F32 if_subnormal = if_normal + if_normal - splat(0x1p-6F);
  return as_floats(as_bits(min(if_normal, if_subnormal)) | (bytes & splat(INT32_MIN)));
}

inline void store_bytes(void* to, I32 first, I32 second) noexcept {
  int32_t lanes[2 * kLanes];
  store(lanes, first);
  store(lanes + kLanes, second);
  for (size_t i = 0; i < 2 * kLanes; ++i)
    static_cast<int8_t*>(to)[i] = static_cast<int8_t>(lanes[i]);
}

inline void load_pairs(const float* from, F32& first, F32& second) noexcept {
  first = gather<F32>([=](size_t i) { return from[2 * i]; });
  second = gather<F32>([=](size_t i) { return from[2 * i + 1]; });
}

inline void store_pairs(float* to, F32 first, F32 second) noexcept {
  float lanes[2][kLanes];
  store(lanes[0], first);
  store(lanes[1], second);
  QKERN_UNROLL
  for (size_t i = 0; i < kLanes; ++i) {
    to[2 * i] = lanes[0][i];
    to[2 * i + 1] = lanes[1][i];
  }
}

template <class T>
F64 load_doubles(const T* from) noexcept {
  return gather<F64>([=](size_t i) { return static_cast<double>(from[i]); });
}

/// Exact up to 2^52, far beyond what the result is clamped to.
inline F64 round_away(F64 values) noexcept {
  // Adding and removing 2^52 rounds to a whole number; SSE2 has no instruction for it.
  const F64 magnitude = xsimd::abs(values);
  const F64 nearest = settle(settle(magnitude + 0x1p52) - 0x1p52);
  const F64 rounded = xsimd::select(magnitude - nearest == splat(0.5), nearest + 1.0, nearest);
  return xsimd::select(values < splat(0.0), -rounded, rounded);
}

inline I32 low_words(F64 first, F64 second) noexcept {
  double lanes[kLanes];
  store(lanes, first);
  store(lanes + F64::size, second);
  return gather<I32>([&](size_t i) { return read_unaligned<int32_t>(lanes + i); });
}

}  // namespace qkern::detail::inline QKERN_FLAGS::portable
