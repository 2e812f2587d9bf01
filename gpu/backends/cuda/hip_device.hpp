// HIP's kernel language on nvcc. backends/hip/hip_device.hpp documents the functions.
#pragma once

#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <cstdint>

#include "hip_host.hpp"

#define __shfl_xor(value, lane_mask) __shfl_xor_sync(0xffffffffU, value, lane_mask)

// clang-format off
#define hipLaunchKernelGGL(kernel, grid, block, shared_bytes, stream, ...) \
  kernel<<<grid, block, shared_bytes, stream>>>(__VA_ARGS__)
// clang-format on

namespace qkern::gpu::kernels {

__device__ inline unsigned wave_size() {
  return 32;
}

__device__ inline int dot4(std::uint32_t a, std::uint32_t b, int sum) {
  return __dp4a(static_cast<int>(a), static_cast<int>(b), sum);
}

__device__ inline float half_to_float(std::uint16_t bits) {
  return __half2float(__ushort_as_half(bits));
}

__device__ inline float unfused_product(float a, float b) {
  return __fmul_rn(a, b);
}

__device__ inline double unfused_product(double a, double b) {
  return __dmul_rn(a, b);
}

// Never launched: DeviceInfo::matrix_cores is false on NVIDIA devices.
__device__ inline void mfma_i8(std::uint32_t, std::uint32_t, int (&)[4]) {
  __trap();
}

__device__ inline void mfma_f16(std::uint64_t, std::uint64_t, float (&)[4]) {
  __trap();
}

}  // namespace qkern::gpu::kernels
