// HIP's kernel language, and the few instructions that it has no portable name for. Each back end
// has a header of this name; this one documents them.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>

#include "hip_host.hpp"
#include "kernels/fragments.hpp"

namespace qkern::gpu::kernels {

template <class Kernel>
hipError_t launch_kernel(Kernel* kernel, unsigned blocks, unsigned threads, void** arguments,
                         hipStream_t stream) {
  return hipLaunchKernel(reinterpret_cast<const void*>(kernel), blocks, threads, arguments, 0,
                         stream);
}

__device__ inline unsigned wave_size() {
  return warpSize;
}

// sum plus the dot product of two words of four int8 values.
__device__ inline int dot4(std::uint32_t a, std::uint32_t b, int sum) {
#if defined(__GFX11__) || defined(__GFX12__)
  return __builtin_amdgcn_sudot4(true, static_cast<int>(a), true, static_cast<int>(b), sum, false);
#elif __has_builtin(__builtin_amdgcn_sdot4) && defined(__HIP_DEVICE_COMPILE__)
  return __builtin_amdgcn_sdot4(static_cast<int>(a), static_cast<int>(b), sum, false);
#else
  for (unsigned shift = 0; shift < 32; shift += 8) {
    sum += static_cast<std::int8_t>(a >> shift) * static_cast<std::int8_t>(b >> shift);
  }
  return sum;
#endif
}

// Each byte of `indices`, from 0 to 7, picks one of the eight bytes of `low` and then `high`.
__device__ inline std::uint32_t select_bytes(std::uint32_t low, std::uint32_t high,
                                             std::uint32_t indices) {
  return __builtin_amdgcn_perm(high, low, indices);
}

// One of a word's four int8 values.
__device__ inline float signed_byte_to_float(std::uint32_t word, unsigned byte) {
  return static_cast<std::int8_t>(word >> 8 * byte);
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

// By target, since __has_builtin also admits instructions that then crash the compiler.
__device__ constexpr MatrixInstruction matrix_instruction() {
#if defined(__gfx908__) || defined(__gfx90a__)
  return MatrixInstruction::mfma_k16;
#elif defined(__gfx942__) || defined(__gfx950__)
  return MatrixInstruction::mfma_k32;
#elif defined(__GFX11__)
  return MatrixInstruction::wmma_gfx11;
#elif defined(__gfx1200__) || defined(__gfx1201__)
  return MatrixInstruction::wmma_gfx12;
#else
  return MatrixInstruction::none;
#endif
}

template <class T, unsigned kCount>
using Registers = T __attribute__((ext_vector_type(kCount)));

template <class T, unsigned kCount, class From>
__device__ inline Registers<T, kCount> registers_of(const From* values) {
  Registers<T, kCount> registers;
  for (unsigned i = 0; i < kCount; ++i) registers[i] = static_cast<T>(values[i]);
  return registers;
}

// That instruction, by the whole wavefront together. fragments.hpp says which lane holds what.
__device__ inline void multiply_fragments([[maybe_unused]] const Fragment& a,
                                          [[maybe_unused]] const Fragment& b, int* sums) {
  constexpr FragmentLayout kLayout = layout_of(matrix_instruction());
  [[maybe_unused]] const auto left = registers_of<int, kLayout.a.registers>(a.words);
  [[maybe_unused]] const auto right = registers_of<int, kLayout.b.registers>(b.words);
  auto result = registers_of<int, kLayout.sums.registers>(sums);
#if defined(__gfx908__) || defined(__gfx90a__)
  result = __builtin_amdgcn_mfma_i32_16x16x16i8(left[0], right[0], result, 0, 0, 0);
#elif defined(__gfx942__) || defined(__gfx950__)
  result = __builtin_amdgcn_mfma_i32_16x16x32_i8(__builtin_bit_cast(long, left),
                                                 __builtin_bit_cast(long, right), result, 0, 0, 0);
#elif defined(__GFX11__)
  result = __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(true, left, true, right, result, false);
#elif defined(__gfx1200__) || defined(__gfx1201__)
  result = __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(true, left, true, right, result, false);
#endif
  for (unsigned i = 0; i < kLayout.sums.registers; ++i) sums[i] = result[i];
}

// Where has_half_twin() holds: 4 sums, and operands of four f16 that lie as mfma_k16's bytes do.
__device__ inline void mfma_f16([[maybe_unused]] std::uint64_t a, [[maybe_unused]] std::uint64_t b,
                                [[maybe_unused]] float* sums) {
#if defined(__gfx908__) || defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__)
  using Halves = Registers<_Float16, 4>;
  const auto result = __builtin_amdgcn_mfma_f32_16x16x16f16(__builtin_bit_cast(Halves, a),
                                                            __builtin_bit_cast(Halves, b),
                                                            registers_of<float, 4>(sums), 0, 0, 0);
  for (int i = 0; i < 4; ++i) sums[i] = result[i];
#endif
}

}  // namespace qkern::gpu::kernels
