// int4 quantization, its inverse, and the quantization of activations, bit for bit as on the CPU.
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
__device__ __forceinline__ float scale_for(float largest, float limit) {
  const float scale = largest / limit;
  if (!is_finite(scale)) return __uint_as_float(kNanBits);
  return scale > 0 && is_finite(1.0F / scale) ? scale : 1.0F;
}

__global__ void __launch_bounds__(kThreads) turn_magnitude_into_scale(float* cell) {
  if (threadIdx.x == 0) *cell = scale_for(*cell, 7);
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

// Eight neighbouring lanes take a group. Whole blocks go round together, for the shuffles.
__global__ void __launch_bounds__(kThreads) to_groups(Matrix<const float> x, QuantizedRows to) {
  constexpr unsigned kGroupLanes = 8;
  const std::size_t row_quads = to.groups * kGroupLanes;
  for (std::size_t quad = grid_thread(); quad - threadIdx.x < x.rows * row_quads;
       quad += grid_threads()) {
    const Float4 values = load_floats(x, quad / row_quads, quad % row_quads * 4);
    unsigned largest = 0;
#pragma unroll
    for (unsigned i = 0; i < 4; ++i) {
      largest = Larger{}(largest, __float_as_uint(values[i]) & kMagnitudeMask);
    }
    for (int distance = 1; distance <= 4; distance *= 2) {
      largest = Larger{}(largest, __shfl_xor(largest, distance));
    }
    const float scale = scale_for(__uint_as_float(largest), 127);
    const float inverse = 1.0F / scale;
    std::uint32_t bytes = 0;
    int total = 0;
#pragma unroll
    for (unsigned i = 0; i < 4; ++i) {
      const float rounded = roundf(unfused_product(values[i], inverse));
      const int value = is_finite(scale) ? static_cast<int>(rounded) : 0;
      bytes |= static_cast<std::uint32_t>(value & 0xff) << (8 * i);
      total += value;
    }
    total += __shfl_xor(total, 1);
    total += __shfl_xor(total, 2);
    const int other_total = __shfl_xor(total, 4);
    if (quad >= x.rows * row_quads) continue;
    reinterpret_cast<std::uint32_t*>(to.values)[quad] = bytes;
    if (quad % kGroupLanes != 0) continue;
    to.scales[quad / kGroupLanes] = {scale, static_cast<std::int16_t>(total),
                                     static_cast<std::int16_t>(other_total)};
  }
}

}  // namespace

void quantize_groups(Matrix<const float> x, QuantizedRows to, Launch launch) {
  queue("to_groups", to_groups, ceil_div(x.rows * to.groups * 8, kThreads), launch, x, to);
}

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
