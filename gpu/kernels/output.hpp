// The last step of a product: from a thread's sums to the output.
#pragma once

#include "hip_device.hpp"
#include "kernels/problems.hpp"

namespace qkern::gpu::kernels {

struct TileOffset {
  unsigned row;
  unsigned col;
};

// Many copies of `use` would spill registers, and so would indexing the sums with a variable.
// Instead each turn of the loop uses the first sum and moves the others up.
template <class Units, class Sum, class Use>
__device__ __forceinline__ void for_each_sum(Sum (&sums)[Units::kSums], Use use) {
#pragma unroll 1
  for (unsigned turn = 0; turn < Units::kSums; ++turn) {
    use(Units::offset_of(turn), sums[0]);
#pragma unroll
    for (unsigned i = 1; i < Units::kSums; ++i) sums[i - 1] = sums[i];
  }
}

// Each step is rounded on its own, as on the CPU. Outside the matrix it does nothing.
__device__ __forceinline__ void store_output(const FloatProduct& p, std::size_t row,
                                             std::size_t col, float sum) {
  if (row >= p.x.rows || col >= p.y.cols) return;
  const float factor = p.row_scales ? p.scale * p.row_scales[col] : p.scale;
  const float value = unfused_product(sum + 0.0F, factor) + (p.bias ? p.bias[col] : -0.0F);
  float& out = p.y.data[row * p.y.stride + col];
  out = p.accumulate ? value + out : value;
}

}  // namespace qkern::gpu::kernels
