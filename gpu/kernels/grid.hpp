// How work is spread over blocks, wavefronts and lanes, and gathered again.
#pragma once

#include <algorithm>
#include <cstddef>

#include "hip_device.hpp"
#include "host/runtime.hpp"

namespace qkern::gpu::kernels {

inline constexpr unsigned kThreads = 256;  // in a block of any kernel, unless its Grid says fewer
// The second launch bound. With two blocks on a multiprocessor, one computes while the other waits
// for memory; given no bound, ptxas may spill to make room for more.
inline constexpr unsigned kLeastResident = 2;
inline constexpr unsigned kMinWaveSize = 32;

__host__ __device__ constexpr std::size_t ceil_div(std::size_t count, std::size_t group) {
  return (count + group - 1) / group;
}

struct Grid {
  Grid(std::size_t block_count, unsigned block_threads = kThreads)
      : blocks(block_count), threads(block_threads) {}

  std::size_t blocks;
  unsigned threads;
};

inline bool leaves_half_idle(std::size_t blocks) {
  return 2 * blocks <= device_info().compute_units;
}

// Every kernel strides over its work, so the grid may have fewer blocks than were asked for.
template <class... Arguments>
void queue(const char* name, void (*kernel)(Arguments...), Grid grid, Launch launch,
           Arguments... arguments) {
  constexpr std::size_t kMaxBlocksPerUnit = 32;
  if (grid.blocks == 0) return;
  const auto blocks =
      static_cast<unsigned>(std::min(grid.blocks, kMaxBlocksPerUnit * device_info().compute_units));
  // Its own status, since hipGetLastError would also give an error that the application has
  // handled.
  void* pointers[] = {&arguments...};
  check_launch(launch_kernel(kernel, blocks, grid.threads, pointers, stream_of(launch)), name);
}

// The blocks needed to give each of `waves` pieces of work a wavefront.
inline std::size_t blocks_for_waves(std::size_t waves) {
  return ceil_div(waves, kThreads / device_info().wavefront);
}

__device__ __forceinline__ unsigned lane_index() {
  return threadIdx.x % wave_size();
}

__device__ __forceinline__ unsigned wave_index() {
  return threadIdx.x / wave_size();
}

__device__ __forceinline__ unsigned waves_per_block() {
  return kThreads / wave_size();
}

__device__ __forceinline__ std::size_t grid_thread() {
  return std::size_t{blockIdx.x} * kThreads + threadIdx.x;
}

__device__ __forceinline__ std::size_t grid_threads() {
  return std::size_t{gridDim.x} * kThreads;
}

struct Plus {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return a + b;
  }
};

struct Larger {
  __device__ unsigned operator()(unsigned a, unsigned b) const { return a > b ? a : b; }
};

// Every lane of the wavefront calls this, and every lane gets the result.
template <class T, class Combine = Plus>
__device__ __forceinline__ T wave_reduce(T value, Combine combine = {}) {
  for (unsigned distance = wave_size() / 2; distance > 0; distance /= 2) {
    value = combine(value, __shfl_xor(value, static_cast<int>(distance)));
  }
  return value;
}

// The same for a whole block.
template <class T, class Combine = Plus>
__device__ __forceinline__ T block_reduce(T value, Combine combine = {}) {
  __shared__ T of_wave[kThreads / kMinWaveSize];
  value = wave_reduce(value, combine);
  __syncthreads();  // an earlier reduction may still be reading
  if (lane_index() == 0) of_wave[wave_index()] = value;
  __syncthreads();
  value = of_wave[0];
  for (unsigned wave = 1; wave < waves_per_block(); ++wave) value = combine(value, of_wave[wave]);
  return value;
}

}  // namespace qkern::gpu::kernels
