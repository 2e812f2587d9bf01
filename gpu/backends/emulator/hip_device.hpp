// HIP's kernel language as plain C++. backends/hip/hip_device.hpp documents the functions.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <functional>
#include <utility>

#include <qkern/gpu/half.hpp>

#include "emulator.hpp"
#include "hip_host.hpp"

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static

namespace qkern::gpu::kernels {

inline constexpr const emulator::Index& threadIdx = emulator::registers.thread;
inline constexpr const emulator::Index& blockIdx = emulator::registers.block;
inline constexpr const emulator::Index& blockDim = emulator::registers.block_size;
inline constexpr const emulator::Index& gridDim = emulator::registers.grid_size;

template <class... Parameters>
hipError_t launch_kernel(void (*kernel)(Parameters...), unsigned blocks, unsigned threads,
                         void** arguments, hipStream_t stream) {
  const auto bound = [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
    return std::bind_front(kernel, *static_cast<Parameters*>(arguments[kIndex])...);
  };
  return emulate_launch(blocks, threads, bound(std::index_sequence_for<Parameters...>{}), stream);
}

inline MatrixInstruction matrix_instruction() {
  return emulator::registers.matrix_instruction;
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
  std::memcpy(own.a.data(), &value, sizeof value);
  const unsigned source = (threadIdx.x ^ static_cast<unsigned>(lane_mask)) % wave_size();
  std::memcpy(&value, emulator::exchange(own)[source].a.data(), sizeof value);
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

inline std::uint32_t select_bytes(std::uint32_t low, std::uint32_t high, std::uint32_t indices) {
  const std::uint64_t table = std::uint64_t{high} << 32 | low;
  std::uint32_t result = 0;
  for (unsigned shift = 0; shift < 32; shift += 8) {
    result |= static_cast<std::uint32_t>(table >> 8 * (indices >> shift & 0xff) & 0xff) << shift;
  }
  return result;
}

inline float signed_byte_to_float(std::uint32_t word, unsigned byte) {
  return static_cast<std::int8_t>(word >> 8 * byte);
}

inline float half_to_float(std::uint16_t bits) {
  return to_float(Half{bits});
}

template <class Real>
Real unfused_product(Real a, Real b) {
  const volatile Real product = a * b;
  return product;
}

void multiply_fragments(const Fragment& a, const Fragment& b, int* sums);
void mfma_f16(std::uint64_t a, std::uint64_t b, float* sums);

}  // namespace qkern::gpu::kernels
