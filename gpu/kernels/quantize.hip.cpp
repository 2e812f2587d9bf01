// int4 quantization and its inverse, bit for bit as on the CPU.
#include <cfloat>

#include "kernels/chunks.hpp"
#include "kernels/grid.hpp"

namespace qkern::gpu::kernels {
namespace {

// Without their signs, floats order as their bits do, with infinity and the NaNs on top.
constexpr unsigned kMagnitudeMask = 0x7fffffff;
constexpr unsigned kInfinityBits = 0x7f800000;
constexpr unsigned kNanBits = 0x7fc00000;

__device__ __forceinline__ bool is_finite(float value) {
  return (__float_as_uint(value) & kMagnitudeMask) < kInfinityBits;
}

// Raises *p.scale, which starts as 0, to the largest magnitude.
__global__ void __launch_bounds__(kThreads) find_largest_magnitude(Quantization p) {
  unsigned largest = 0;
  for (std::size_t col = 4 * grid_thread(); col < p.values.cols; col += 4 * grid_threads()) {
    const Float4 values = load_floats(p.values, 0, col);
#pragma unroll
    for (unsigned i = 0; i < 4; ++i) {
      largest = Larger{}(largest, __float_as_uint(values[i]) & kMagnitudeMask);
    }
  }
  largest = block_reduce(largest, Larger{});
  if (threadIdx.x == 0) atomicMax(reinterpret_cast<unsigned*>(p.scale), largest);
}

// Values too small for their scale to have an inverse get a scale of 1, and so all round to 0.
__global__ void __launch_bounds__(kThreads) turn_magnitude_into_scale(float* cell) {
  if (threadIdx.x != 0) return;
  const float scale = *cell / 7.0F;
  if (!is_finite(scale)) {
    *cell = __uint_as_float(kNanBits);
  } else {
    *cell = scale > 0 && is_finite(1.0F / scale) ? scale : 1.0F;
  }
}

// roundf() subtracts from its argument, and fusing the product into that would move the ties.
__device__ __forceinline__ unsigned to_nibble(float value, float inverse_scale) {
  const float rounded = roundf(unfused_product(value, inverse_scale));
  return static_cast<unsigned>(static_cast<int>(fminf(fmaxf(rounded, -8.0F), 7.0F))) & 0xfU;
}

__global__ void __launch_bounds__(kThreads) pack_nibbles(Quantization p) {
  if (!is_finite(*p.scale)) return;
  const float inverse = 1.0F / *p.scale;
  for (std::size_t col = 4 * grid_thread(); col < p.values.cols; col += 4 * grid_threads()) {
    const Float4 values = load_floats(p.values, 0, col);
#pragma unroll
    for (unsigned i = 0; i < 4; i += 2) {
      const unsigned pair = to_nibble(values[i], inverse) << 4 | to_nibble(values[i + 1], inverse);
      if (col + i < p.values.cols) p.packed[(col + i) / 2] = static_cast<std::uint8_t>(pair);
    }
  }
}

__device__ __forceinline__ float from_nibble(unsigned nibble, float scale) {
  const auto value = static_cast<float>(static_cast<int>(nibble ^ 8U) - 8);
  return fminf(fmaxf(value * scale, -FLT_MAX), FLT_MAX);
}

__global__ void __launch_bounds__(kThreads) unpack_nibbles(Dequantization p) {
  for (std::size_t col = 4 * grid_thread(); col < p.out.cols; col += 4 * grid_threads()) {
    Float4 values;
#pragma unroll
    for (unsigned i = 0; i < 4; i += 2) {
      const unsigned pair = col + i < p.out.cols ? p.packed[(col + i) / 2] : 0U;
      values[i] = from_nibble(pair >> 4, p.scale);
      values[i + 1] = from_nibble(pair & 0xfU, p.scale);
    }
    store_floats(p.out, 0, col, values);
  }
}

}  // namespace

void run(const Quantization& problem, Launch launch) {
  const std::size_t blocks = ceil_div(problem.values.cols, 4 * kThreads);
  check(hipMemsetAsync(problem.scale, 0, sizeof(float), stream_of(launch)), "hipMemsetAsync");
  queue("find_largest_magnitude", find_largest_magnitude, blocks, launch, problem);
  queue("turn_magnitude_into_scale", turn_magnitude_into_scale, 1, launch, problem.scale);
  queue("pack_nibbles", pack_nibbles, blocks, launch, problem);
}

void run(const Dequantization& problem, Launch launch) {
  queue("unpack_nibbles", unpack_nibbles, ceil_div(problem.out.cols, 4 * kThreads), launch,
        problem);
}

}  // namespace qkern::gpu::kernels
