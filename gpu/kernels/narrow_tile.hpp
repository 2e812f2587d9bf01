// A 64x64 tile of a product of int8 or fp16 values, on the vector units or on the matrix cores.
//
// Both operands pass through shared memory 64 bytes of k at a time, with k along the rows. An
// Arithmetic says how to multiply two chunks:
//   Sum                                    the accumulator's type
//   dot(a, b, sum) -> Sum                  in one lane
//   mfma(a, b, Sum (&sums)[4])             across a wavefront
#pragma once

#include "kernels/chunks.hpp"
#include "kernels/grid.hpp"

namespace qkern::gpu::kernels {

inline constexpr unsigned kTileSide = 64;
inline constexpr unsigned kStepChunks = 4;
static_assert(kTileSide * kStepChunks == kThreads, "each thread stages one chunk of each operand");

// The spare chunk in each row spreads a column over the memory banks.
using SharedOperand = Chunk[kTileSide][kStepChunks + 1];

struct TileOffset {
  unsigned row;
  unsigned col;
};

// Each thread keeps 4x4 sums, 16 rows and columns apart, and so reads 8 chunks for 16 products.
template <class Arithmetic>
struct VectorCoreTile {
  __device__ static TileOffset offset_of(unsigned i, unsigned j) {
    return {threadIdx.x / 16 + 16 * i, threadIdx.x % 16 + 16 * j};
  }

  __device__ __forceinline__ void accumulate(const SharedOperand& a, const SharedOperand& b) {
#pragma unroll 1  // unrolled, the four steps' operands would all be held in registers at once
    for (unsigned chunk = 0; chunk < kStepChunks; ++chunk) {
      Chunk rows[4];
      Chunk cols[4];
#pragma unroll
      for (unsigned i = 0; i < 4; ++i) {
        rows[i] = a[offset_of(i, 0).row][chunk];
        cols[i] = b[offset_of(0, i).col][chunk];
      }
#pragma unroll
      for (unsigned i = 0; i < 4; ++i) {
#pragma unroll
        for (unsigned j = 0; j < 4; ++j) sums[i][j] = Arithmetic::dot(rows[i], cols[j], sums[i][j]);
      }
    }
  }

  typename Arithmetic::Sum sums[4][4] = {};
};

// Each of four 64-lane wavefronts keeps a 32x32 quarter as 2x2 MFMA results. A lane feeds the
// instruction from one whole chunk, which reorders k, but in the same way for both operands.
template <class Arithmetic>
struct MatrixCoreTile {
  __device__ static TileOffset corner_of(unsigned result) {
    const unsigned wave = threadIdx.x / 64;
    return {wave / 2 * 32 + result / 2 * 16, wave % 2 * 32 + result % 2 * 16};
  }

  __device__ static TileOffset offset_of(unsigned result, unsigned reg) {
    const unsigned lane = threadIdx.x % 64;
    return {corner_of(result).row + lane / 16 * 4 + reg, corner_of(result).col + lane % 16};
  }

  __device__ __forceinline__ void accumulate(const SharedOperand& a, const SharedOperand& b) {
    const unsigned lane = threadIdx.x % 64;
#pragma unroll
    for (unsigned result = 0; result < 4; ++result) {
      const TileOffset corner = corner_of(result);
      const Chunk row = a[corner.row + lane % 16][lane / 16];
      const Chunk col = b[corner.col + lane % 16][lane / 16];
      Arithmetic::mfma(row, col, sums[result]);
    }
  }

  typename Arithmetic::Sum sums[4][4] = {};
};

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

// Sixteen copies of `store` would spill registers, and so would indexing the sums with a variable.
// Instead each turn of the loop stores the first sum and moves the others up.
template <class Tile, class Store>
__device__ __forceinline__ void store_tile(Tile& tile, std::size_t first_row, std::size_t first_col,
                                           std::size_t m, std::size_t n, Store store) {
#pragma unroll 1
  for (unsigned turn = 0; turn < 16; ++turn) {
    const TileOffset offset = Tile::offset_of(turn / 4, turn % 4);
    const std::size_t row = first_row + offset.row;
    const std::size_t col = first_col + offset.col;
    if (row < m && col < n) store(row, col, tile.sums[0][0]);
#pragma unroll
    for (unsigned i = 0; i < 15; ++i) tile.sums[i / 4][i % 4] = tile.sums[(i + 1) / 4][(i + 1) % 4];
  }
}

// Calls store(row, col, sum) for each element of this block's tiles of a[m,k] * b[n,k]^T.
template <class Tile, class T, class OperandB, class Store>
__device__ __forceinline__ void multiply_narrow_tiles(const RowsAlongK<T>& a, const OperandB& b,
                                                      std::size_t n, Store store) {
  constexpr unsigned kDepth = RowsAlongK<T>::kDepth;
  __shared__ SharedOperand shared_a;
  __shared__ SharedOperand shared_b;
  const std::size_t m = a.matrix.rows;
  const std::size_t tiles_down = ceil_div(m, kTileSide);

  // Neighbouring blocks go down a column of tiles, and so share b's rows in the cache.
  for (std::size_t index = blockIdx.x; index < tiles_down * ceil_div(n, kTileSide);
       index += gridDim.x) {
    const std::size_t first_row = index % tiles_down * kTileSide;
    const std::size_t first_col = index / tiles_down * kTileSide;
    Tile tile;
    Chunk next_a = a.fetch(first_row, 0);
    Chunk next_b = b.fetch(first_col, 0);
    for (std::size_t k = 0; k < a.matrix.cols; k += kDepth) {
      RowsAlongK<T>::stage(next_a, shared_a);
      OperandB::stage(next_b, shared_b);
      __syncthreads();
      next_a = a.fetch(first_row, k + kDepth);  // in flight during the arithmetic
      next_b = b.fetch(first_col, k + kDepth);
      tile.accumulate(shared_a, shared_b);
      __syncthreads();
    }
    store_tile(tile, first_row, first_col, m, n, store);
  }
}

}  // namespace qkern::gpu::kernels
