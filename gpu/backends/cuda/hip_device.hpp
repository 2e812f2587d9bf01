// HIP's kernel language on nvcc. backends/hip/hip_device.hpp documents the functions.
#pragma once

#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <cstdint>

#include "hip_host.hpp"
#include "kernels/fragments.hpp"

#define __shfl_xor(value, lane_mask) __shfl_xor_sync(0xffffffffU, value, lane_mask)

namespace qkern::gpu::kernels {

template <class Kernel>
hipError_t launch_kernel(Kernel* kernel, unsigned blocks, unsigned threads, void** arguments,
                         hipStream_t stream) {
  return cudaLaunchKernel(reinterpret_cast<const void*>(kernel), blocks, threads, arguments, 0,
                          stream);
}

__device__ inline unsigned wave_size() {
  return 32;
}

__device__ inline int dot4(std::uint32_t a, std::uint32_t b, int sum) {
  return __dp4a(static_cast<int>(a), static_cast<int>(b), sum);
}

// The instruction takes its indices as nibbles.
__device__ inline std::uint32_t select_bytes(std::uint32_t low, std::uint32_t high,
                                             std::uint32_t indices) {
  return __byte_perm(low, high, __byte_perm(indices | indices >> 4, 0, 0x4420));
}

// The byte plus 128 becomes the low bits of 2^23. A conversion would run at a fraction of the rate.
__device__ inline float signed_byte_to_float(std::uint32_t word, unsigned byte) {
  constexpr float kBase = 1 << 23;
  return __uint_as_float(__byte_perm(word ^ 0x80808080U, __float_as_uint(kBase), 0x7440 + byte)) -
         (kBase + 128);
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

__device__ inline MatrixInstruction matrix_instruction() {
#if __CUDA_ARCH__ >= 800
  return MatrixInstruction::mma_k32;
#else
  return MatrixInstruction::none;
#endif
}

__device__ inline void multiply_fragments([[maybe_unused]] const Fragment& a,
                                          [[maybe_unused]] const Fragment& b,
                                          [[maybe_unused]] int* sums) {
#if __CUDA_ARCH__ >= 800
  asm volatile(
      "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(a.words[0]), "r"(a.words[1]), "r"(a.words[2]), "r"(a.words[3]), "r"(b.words[0]),
        "r"(b.words[1]));
#endif
}

__device__ inline void mfma_f16(std::uint64_t, std::uint64_t, float*) {}

}  // namespace qkern::gpu::kernels
