// HIP's kernel language, and the few instructions that it has no portable name for. Each back end
// has a header of this name; this one documents them.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>

#include "hip_host.hpp"

namespace qkern::gpu::kernels {

__device__ inline unsigned wave_size() {
  return warpSize;
}

// sum plus the dot product of two words of four int8 values.
__device__ inline int dot4(std::uint32_t a, std::uint32_t b, int sum) {
#if __has_builtin(__builtin_amdgcn_sdot4) && defined(__HIP_DEVICE_COMPILE__)
  return __builtin_amdgcn_sdot4(static_cast<int>(a), static_cast<int>(b), sum, false);
#else
  for (unsigned shift = 0; shift < 32; shift += 8) {
    sum += static_cast<std::int8_t>(a >> shift) * static_cast<std::int8_t>(b >> shift);
  }
  return sum;
#endif
}

__device__ inline float half_to_float(std::uint16_t bits) {
  return __builtin_bit_cast(_Float16, bits);
}

// a * b, rounded before anything is added to it. HIP's __fmul_rn is a plain product that the
// compiler may fuse, so the result passes through a statement that it cannot see into.
template <class Real>
__device__ inline Real unfused_product(Real a, Real b) {
  Real product = a * b;
  asm("" : "+v"(product));
  return product;
}

// sums[16,16] += a[16,16] * b[16,16]^T on the matrix cores, by all 64 lanes together. A lane gives
// values 4 * (lane / 16) onward of row lane % 16 of a and of b, and holds rows 4 * (lane / 16)
// onward of column lane % 16 of the sums.
#if defined(__gfx908__) || defined(__gfx90a__)

template <class T>
using Vector4 = T __attribute__((ext_vector_type(4)));

__device__ inline void mfma_i8(std::uint32_t a, std::uint32_t b, int (&sums)[4]) {
  const Vector4<int> result = __builtin_amdgcn_mfma_i32_16x16x16i8(
      static_cast<int>(a), static_cast<int>(b), Vector4<int>{sums[0], sums[1], sums[2], sums[3]}, 0,
      0, 0);
  for (int i = 0; i < 4; ++i) sums[i] = result[i];
}

__device__ inline void mfma_f16(std::uint64_t a, std::uint64_t b, float (&sums)[4]) {
  const Vector4<float> result = __builtin_amdgcn_mfma_f32_16x16x16f16(
      __builtin_bit_cast(Vector4<_Float16>, a), __builtin_bit_cast(Vector4<_Float16>, b),
      Vector4<float>{sums[0], sums[1], sums[2], sums[3]}, 0, 0, 0);
  for (int i = 0; i < 4; ++i) sums[i] = result[i];
}

#else  // Never launched: DeviceInfo::matrix_cores is false on these targets.

__device__ inline void mfma_i8(std::uint32_t, std::uint32_t, int (&)[4]) {
  __builtin_trap();
}

__device__ inline void mfma_f16(std::uint64_t, std::uint64_t, float (&)[4]) {
  __builtin_trap();
}

#endif

}  // namespace qkern::gpu::kernels
