// The arithmetic of int8 activations, step for step that of the CPU's reference.
#pragma once

#include "hip_device.hpp"
#include "kernels/problems.hpp"

namespace qkern::gpu::kernels {

__device__ __forceinline__ float add_term(float sum, int dot, float weight_scale,
                                          float input_scale) {
  return fmaf(static_cast<float>(dot) * weight_scale, input_scale, sum);
}

// What a span's minimum is multiplied by.
template <unsigned kSpan>
__device__ __forceinline__ float scaled_total(const GroupScale& group, unsigned span) {
  const int first = span == 0 ? group.first_total : 0;
  const int second = span == 1 || kSpan > kChunkBytes ? group.second_total : 0;
  return static_cast<float>(first + second) * group.scale;
}

}  // namespace qkern::gpu::kernels
