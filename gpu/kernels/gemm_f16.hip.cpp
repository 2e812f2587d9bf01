// The fp16 product, accumulated in f32.
#include "kernels/narrow_tile.hpp"

namespace qkern::gpu::kernels {
namespace {

constexpr unsigned kHalvesPerChunk = RowsAlongK<Half>::kPerChunk;

__device__ __forceinline__ std::uint16_t half_bits(const Chunk& chunk, unsigned index) {
  return static_cast<std::uint16_t>(chunk[index / 2] >> (index % 2 * 16));
}

struct HalfVectorCores : VectorCores<kTileSide, kTileSide> {
  template <unsigned kChunks>
  __device__ __forceinline__ static void multiply(const SharedOperand& a, const SharedOperand& b,
                                                  unsigned first, float (&sums)[kSums]) {
    const auto dot = [](const Chunk& row, const Chunk& col, float sum) {
#pragma unroll
      for (unsigned i = 0; i < kHalvesPerChunk; ++i) {
        sum += half_to_float(half_bits(row, i)) * half_to_float(half_bits(col, i));
      }
      return sum;
    };
    multiply_with<kChunks>(dot, a, b, first, sums);
  }
};

// The sums lie as MFMA's int8 ones do. A lane feeds the instruction from one whole chunk, which
// reorders k, but in the same way for both operands.
struct HalfMatrixCores : MatrixCores<kTileSide, kTileSide> {
  __device__ static bool available() { return has_half_twin(matrix_instruction()); }

  template <unsigned kChunks>
  __device__ __forceinline__ static void multiply(const SharedOperand& a, const SharedOperand& b,
                                                  unsigned first, float (&sums)[kSums]) {
    static_assert(kChunks == 4);
    const unsigned lane = threadIdx.x % 64;
#pragma unroll
    for (unsigned index = 0; index < kSums; index += 4) {
      const TileOffset own = offset_of(index);
      const Chunk row = a[own.row / 16 * 16 + lane % 16][first + lane / 16];
      const Chunk col = b[own.col][first + lane / 16];
#pragma unroll
      for (unsigned word = 0; word < 4; word += 2) {
        mfma_f16(std::uint64_t{row[word + 1]} << 32 | row[word],
                 std::uint64_t{col[word + 1]} << 32 | col[word], sums + index);
      }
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

template <class Units>
__global__ void __launch_bounds__(kThreads) gemm_f16_tiled(HalfProduct p) {
  multiply_narrow_tiles<Units, float>(
      RowsAlongK<Half>{p.a}, ColumnsAlongK{p.b}, p.b.cols,
      [&](std::size_t row, std::size_t col, float sum) { p.c[row * p.b.cols + col] = sum; });
}

}  // namespace

void run(const HalfProduct& problem, Cores cores, Launch launch) {
  const std::size_t tiles = narrow_tile_count(problem.a.rows, problem.b.cols);
  if (cores == Cores::matrix) {
    queue("gemm_f16_tiled<MatrixCores>", gemm_f16_tiled<HalfMatrixCores>, tiles, launch, problem);
  } else {
    queue("gemm_f16_tiled<VectorCores>", gemm_f16_tiled<HalfVectorCores>, tiles, launch, problem);
  }
}

}  // namespace qkern::gpu::kernels
