// The last step of every product with f32 output.
#pragma once

#include "hip_device.hpp"
#include "kernels/problems.hpp"

namespace qkern::gpu::kernels {

// Each step is rounded on its own, as on the CPU. Outside the matrix it does nothing.
__device__ __forceinline__ void store_output(const FloatProduct& p, std::size_t row,
                                             std::size_t col, float sum) {
  if (row >= p.y.rows || col >= p.y.cols) return;
  const float factor = p.row_scales ? p.scale * p.row_scales[col] : p.scale;
  const float value = unfused_product(sum, factor) + (p.bias ? p.bias[col] : -0.0F);
  float& out = p.y.data[row * p.y.stride + col];
  out = p.accumulate ? value + out : value;
}

}  // namespace qkern::gpu::kernels
