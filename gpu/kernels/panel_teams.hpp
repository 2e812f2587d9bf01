// How a block reads one panel for a product of a few rows.
//
// Four threads side by side cover its 16 rows. These teams stand along k, so that together they
// read one unbroken stretch.
#pragma once

#include "kernels/grid.hpp"
#include "kernels/slice.hpp"

namespace qkern::gpu::kernels {

inline constexpr unsigned kThreadRows = 4;
inline constexpr unsigned kTeamThreads = kPanelRows / kThreadRows;

// A block for each panel and each of `x_rows`. It has only the wavefronts that the panel's depth
// keeps busy, which leaves room on the multiprocessor for other blocks.
template <class F>
Grid panel_grid(std::size_t x_rows, const cpu::Panels& w) {
  const std::size_t slices =
      std::max<std::size_t>(ceil_div(w.cols, Slice<F, kThreadRows>::kDepth), 1);
  const std::size_t turns = ceil_div(slices, kThreads / kTeamThreads);
  const unsigned wavefront = device_info().wavefront;
  const std::size_t waves = ceil_div(ceil_div(slices, turns) * kTeamThreads, wavefront);
  return {x_rows * ceil_div(w.rows, kPanelRows), static_cast<unsigned>(waves) * wavefront};
}

// For each output, calls add(slice, x_row, col, sums) along k and then store(x_row, w_row, sum),
// also for the rows that pad the last panel. Neighbouring blocks take one panel for each row of x,
// and so share its weights in the cache.
template <class F, class Sum, class Add, class Store>
__device__ __forceinline__ void multiply_panels(std::size_t x_rows, const cpu::Panels& w, Add add,
                                                Store store) {
  using Weights = Slice<F, kThreadRows>;
  __shared__ Sum of_wave[kThreads / kMinWaveSize][kPanelRows];
  for (std::size_t index = blockIdx.x; index < x_rows * ceil_div(w.rows, kPanelRows);
       index += gridDim.x) {
    const std::size_t x_row = index % x_rows;
    const std::size_t panel_row = index / x_rows * kPanelRows;
    const std::size_t own_row = panel_row + threadIdx.x % kTeamThreads * kThreadRows;
    Sum sums[kThreadRows] = {};
    for (std::size_t col = threadIdx.x / kTeamThreads * Weights::kDepth; col < w.cols;
         col += blockDim.x / kTeamThreads * Weights::kDepth) {
      add(Weights(w, own_row, col), x_row, col, sums);
    }

    __syncthreads();  // the last panel's sums may still be being read
#pragma unroll
    for (unsigned row = 0; row < kThreadRows; ++row) {
      for (unsigned distance = wave_size() / 2; distance >= kTeamThreads; distance /= 2) {
        sums[row] += __shfl_xor(sums[row], static_cast<int>(distance));
      }
      if (lane_index() < kTeamThreads) {
        of_wave[wave_index()][lane_index() * kThreadRows + row] = sums[row];
      }
    }
    __syncthreads();
    if (threadIdx.x < kPanelRows) {
      Sum sum = 0;
      for (unsigned wave = 0; wave < blockDim.x / wave_size(); ++wave)
        sum += of_wave[wave][threadIdx.x];
      store(x_row, panel_row + threadIdx.x, sum);
    }
  }
}

}  // namespace qkern::gpu::kernels
