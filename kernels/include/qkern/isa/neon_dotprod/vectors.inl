// NEON's vectors.

inline constexpr size_t kLanes = 4;

#include "qkern/isa/shared/native_vectors.inl"

QKERN_INLINE F32 multiply_add(F32 a, F32 b, F32 c) noexcept {
  return vfmaq_f32(c, a, b);
}
QKERN_INLINE I32 truncate(F32 values) noexcept {
  return vcvtq_s32_f32(values);
}
QKERN_INLINE I32 max(I32 a, I32 b) noexcept {
  return vmaxq_s32(a, b);
}
QKERN_INLINE F64 max(F64 a, F64 b) noexcept {
  return vmaxq_f64(a, b);
}
QKERN_INLINE F64 min(F64 a, F64 b) noexcept {
  return vminq_f64(a, b);
}

QKERN_INLINE float sum_lanes(F32 values) noexcept {
  return vaddvq_f32(values);
}
QKERN_INLINE int32_t sum_lanes(I32 values) noexcept {
  return vaddvq_s32(values);
}
QKERN_INLINE int32_t max_lane(I32 values) noexcept {
  return vmaxvq_s32(values);
}

QKERN_INLINE F32 load_halves(const std::byte* from) noexcept {
  return vcvt_f32_f16(load_as<float16x4_t>(from));
}

QKERN_INLINE I32 load_shorts(const std::byte* from) noexcept {
  return as<I32>(vmovl_u16(load_as<uint16x4_t>(from)));
}

QKERN_INLINE I32 look_up(const uint8_t* table, I32 nibbles) noexcept {
  return as<I32>(vqtbl1q_u8(vld1q_u8(table), as<uint8x16_t>(nibbles)));
}

#include "qkern/isa/shared/look_up_shorts.inl"

/// The high half of each product of unsigned shorts.
QKERN_INLINE I32 multiply_high(I32 left, I32 right) noexcept {
  const auto a = as<uint16x8_t>(left);
  const auto b = as<uint16x8_t>(right);
  return as<I32>(vuzp2q_u16(as<uint16x8_t>(vmull_u16(vget_low_u16(a), vget_low_u16(b))),
                            as<uint16x8_t>(vmull_high_u16(a, b))));
}

/// By way of f16, as e4m3_to_float goes.
QKERN_INLINE F32 load_e4m3(const std::byte* from) noexcept {
  const int16x4_t shorts = vget_low_s16(vshll_n_s8(vcreate_s8(read_unaligned<uint32_t>(from)), 7));
  return vcvt_f32_f16(as<float16x4_t>(vand_s16(shorts, vdup_n_s16(~0x4000)))) * 256;
}

QKERN_INLINE I32 load_bytes(const void* from) noexcept {
  const int8x8_t bytes = vcreate_s8(read_unaligned<uint32_t>(from));
  return vmovl_s16(vget_low_s16(vmovl_s8(bytes)));
}

QKERN_INLINE void store_bytes(void* to, I32 first, I32 second) noexcept {
  store(to, vmovn_s16(vcombine_s16(vmovn_s32(first), vmovn_s32(second))));
}

QKERN_INLINE void load_pairs(const float* from, F32& first, F32& second) noexcept {
  first = vuzp1q_f32(load(from), load(from + kLanes));
  second = vuzp2q_f32(load(from), load(from + kLanes));
}

QKERN_INLINE void store_pairs(float* to, F32 first, F32 second) noexcept {
  store(to, vzip1q_f32(first, second));
  store(to + kLanes, vzip2q_f32(first, second));
}

QKERN_INLINE F64 load_doubles(const float* from) noexcept {
  return vcvt_f64_f32(load_as<float32x2_t>(from));
}

QKERN_INLINE F64 load_doubles(const int32_t* from) noexcept {
  return vcvtq_f64_s64(vmovl_s32(load_as<int32x2_t>(from)));
}

QKERN_INLINE F64 round_away(F64 values) noexcept {
  return vrndaq_f64(values);
}

QKERN_INLINE I32 low_words(F64 first, F64 second) noexcept {
  return vuzp1q_s32(as<I32>(first), as<I32>(second));
}

#include "qkern/isa/shared/field_values.inl"
