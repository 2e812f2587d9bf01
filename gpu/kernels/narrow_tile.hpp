// A 64x64 tile of a product of int8 or fp16 values, on the vector units or on the matrix cores.
//
// Both operands pass through shared memory 64 bytes of k at a time, with k along the rows. Units
// multiply them, as in int8_units.hpp.
#pragma once

#include "kernels/int8_units.hpp"

namespace qkern::gpu::kernels {

inline constexpr unsigned kTileSide = 64;
inline constexpr unsigned kStepChunks = 4;
static_assert(kTileSide * kStepChunks == kThreads, "each thread stages one chunk of each operand");

using SharedOperand = SharedRows<kTileSide, kStepChunks>;

// Stages 64 rows of a matrix that has k along its rows.
template <class T>
struct RowsAlongK {
  static constexpr unsigned kPerChunk = kChunkBytes / sizeof(T);
  static constexpr unsigned kDepth = kStepChunks * kPerChunk;

  __device__ __forceinline__ Chunk fetch(std::size_t first_row, std::size_t first_k) const {
    return load_chunk(matrix, first_row + threadIdx.x / kStepChunks,
                      first_k + threadIdx.x % kStepChunks * kPerChunk);
  }

  __device__ __forceinline__ static void stage(const Chunk& chunk, SharedOperand& shared) {
    shared[threadIdx.x / kStepChunks][threadIdx.x % kStepChunks] = chunk;
  }

  Matrix<const T> matrix;
};

inline std::size_t narrow_tile_count(std::size_t m, std::size_t n) {
  return ceil_div(m, kTileSide) * ceil_div(n, kTileSide);
}

// Calls store(row, col, sum) for each element of this block's tiles of a[m,k] * b[n,k]^T.
template <class Units, class Sum, class T, class OperandB, class Store>
__device__ __forceinline__ void multiply_narrow_tiles(const RowsAlongK<T>& a, const OperandB& b,
                                                      std::size_t n, Store store) {
  constexpr unsigned kDepth = RowsAlongK<T>::kDepth;
  __shared__ SharedOperand shared_a;
  __shared__ SharedOperand shared_b;
  if (!Units::available()) return;
  const std::size_t m = a.matrix.rows;
  const std::size_t tiles_down = ceil_div(m, kTileSide);

  // Neighbouring blocks go down a column of tiles, and so share b's rows in the cache.
  for (std::size_t index = blockIdx.x; index < tiles_down * ceil_div(n, kTileSide);
       index += gridDim.x) {
    const std::size_t first_row = index % tiles_down * kTileSide;
    const std::size_t first_col = index / tiles_down * kTileSide;
    Sum sums[Units::kSums] = {};
    Chunk next_a = a.fetch(first_row, 0);
    Chunk next_b = b.fetch(first_col, 0);
    for (std::size_t k = 0; k < a.matrix.cols; k += kDepth) {
      RowsAlongK<T>::stage(next_a, shared_a);
      OperandB::stage(next_b, shared_b);
      __syncthreads();
      next_a = a.fetch(first_row, k + kDepth);  // in flight during the arithmetic
      next_b = b.fetch(first_col, k + kDepth);
      Units::template multiply<kStepChunks>(shared_a, shared_b, 0, sums);
      __syncthreads();
    }
    for_each_sum<Units>(sums, [&](TileOffset at, Sum sum) {
      const std::size_t row = first_row + at.row;
      const std::size_t col = first_col + at.col;
      if (row < m && col < n) store(row, col, sum);
    });
  }
}

}  // namespace qkern::gpu::kernels
