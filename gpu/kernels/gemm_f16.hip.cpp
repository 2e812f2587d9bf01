// The fp16 product, accumulated in f32.
#include "kernels/narrow_tile.hpp"

namespace qkern::gpu::kernels {
namespace {

constexpr unsigned kHalvesPerChunk = RowsAlongK<Half>::kPerChunk;

__device__ __forceinline__ std::uint16_t half_bits(const Chunk& chunk, unsigned index) {
  return static_cast<std::uint16_t>(chunk[index / 2] >> (index % 2 * 16));
}

struct HalfArithmetic {
  using Sum = float;

  __device__ __forceinline__ static float dot(const Chunk& a, const Chunk& b, float sum) {
#pragma unroll
    for (unsigned i = 0; i < kHalvesPerChunk; ++i) {
      sum += half_to_float(half_bits(a, i)) * half_to_float(half_bits(b, i));
    }
    return sum;
  }

  __device__ __forceinline__ static void mfma(const Chunk& a, const Chunk& b, float (&sums)[4]) {
#pragma unroll
    for (unsigned word = 0; word < 4; word += 2) {
      mfma_f16(std::uint64_t{a[word + 1]} << 32 | a[word],
               std::uint64_t{b[word + 1]} << 32 | b[word], sums);
    }
  }
};

// Stages 64 columns of b[k,n]: read along its rows, and transposed on the way into shared memory.
struct ColumnsAlongK {
  static constexpr unsigned kChunksAcross = kTileSide / kHalvesPerChunk;

  __device__ __forceinline__ Chunk fetch(std::size_t first_col, std::size_t first_k) const {
    return load_chunk(matrix, first_k + threadIdx.x / kChunksAcross,
                      first_col + threadIdx.x % kChunksAcross * kHalvesPerChunk);
  }

  __device__ __forceinline__ static void stage(const Chunk& chunk, SharedOperand& shared) {
    const unsigned k = threadIdx.x / kChunksAcross;
    const unsigned first_col = threadIdx.x % kChunksAcross * kHalvesPerChunk;
#pragma unroll
    for (unsigned i = 0; i < kHalvesPerChunk; ++i) {
      reinterpret_cast<std::uint16_t*>(shared[first_col + i])[k] = half_bits(chunk, i);
    }
  }

  Matrix<const Half> matrix;
};

template <template <class> class Tile>
__global__ void __launch_bounds__(kThreads) gemm_f16_tiled(HalfProduct p) {
  multiply_narrow_tiles<Tile<HalfArithmetic>>(
      RowsAlongK<Half>{p.a}, ColumnsAlongK{p.b}, p.b.cols,
      [&](std::size_t row, std::size_t col, float sum) { p.c[row * p.b.cols + col] = sum; });
}

}  // namespace

void run(const HalfProduct& problem, Cores cores, Launch launch) {
  const std::size_t tiles = narrow_tile_count(problem.a.rows, problem.b.cols);
  if (cores == Cores::matrix) {
    queue("gemm_f16_tiled<MatrixCoreTile>", gemm_f16_tiled<MatrixCoreTile>, tiles, launch, problem);
  } else {
    queue("gemm_f16_tiled<VectorCoreTile>", gemm_f16_tiled<VectorCoreTile>, tiles, launch, problem);
  }
}

}  // namespace qkern::gpu::kernels
