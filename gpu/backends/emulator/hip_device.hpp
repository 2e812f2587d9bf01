// HIP's kernel language as plain C++. backends/hip/hip_device.hpp documents the functions.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <utility>

#include <qkern/gpu/half.hpp>

#include "emulator.hpp"
#include "hip_host.hpp"

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __launch_bounds__(threads)
#define __shared__ static

namespace qkern::gpu::kernels {

inline constexpr const emulator::Index& threadIdx = emulator::registers.thread;
inline constexpr const emulator::Index& blockIdx = emulator::registers.block;
inline constexpr const emulator::Index& gridDim = emulator::registers.grid_size;

template <class... Parameters, class... Arguments>
void hipLaunchKernelGGL(void (*kernel)(Parameters...), unsigned blocks, unsigned threads,
                        std::size_t /*shared_bytes*/, hipStream_t, const Arguments&... arguments) {
  emulator::launch(blocks, threads, [&] { kernel(arguments...); });
}

inline unsigned wave_size() {
  return emulator::registers.wavefront;
}

inline void __syncthreads() {
  emulator::block_barrier();
}

template <class T>
T __shfl_xor(T value, int lane_mask) {
  emulator::Operands own{};
  std::memcpy(&own.a, &value, sizeof value);
  const unsigned source = (threadIdx.x ^ static_cast<unsigned>(lane_mask)) % wave_size();
  std::memcpy(&value, &emulator::exchange(own)[source].a, sizeof value);
  return value;
}

// Atomic as it stands: threads switch only at barriers and cross-lane operations.
inline unsigned atomicMax(unsigned* target, unsigned value) {
  return std::exchange(*target, std::max(*target, value));
}

inline float __uint_as_float(unsigned bits) {
  return std::bit_cast<float>(bits);
}

inline unsigned __float_as_uint(float value) {
  return std::bit_cast<unsigned>(value);
}

inline int dot4(std::uint32_t a, std::uint32_t b, int sum) {
  for (unsigned shift = 0; shift < 32; shift += 8) {
    sum += static_cast<std::int8_t>(a >> shift) * static_cast<std::int8_t>(b >> shift);
  }
  return sum;
}

inline float half_to_float(std::uint16_t bits) {
  return to_float(Half{bits});
}

template <class Real>
Real unfused_product(Real a, Real b) {
  const volatile Real product = a * b;
  return product;
}

void mfma_i8(std::uint32_t a, std::uint32_t b, int (&sums)[4]);
void mfma_f16(std::uint64_t a, std::uint64_t b, float (&sums)[4]);

}  // namespace qkern::gpu::kernels
