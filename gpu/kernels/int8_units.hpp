// The two ways in which a block multiplies int8 operands that lie in shared memory. Each has:
//
//   kSums                                how many of the tile's sums a thread keeps
//   available()                          whether the code that is running has the instructions
//   offset_of(index)                     where in the tile one of them lies
//   multiply<kChunks>(a, b, first, sums) adds the products over `kChunks` chunks from `first`
#pragma once

#include "kernels/chunks.hpp"
#include "kernels/fragments.hpp"
#include "kernels/grid.hpp"
#include "kernels/output.hpp"

namespace qkern::gpu::kernels {

// A step of k for each row. The spare chunk spreads a column over the memory banks.
template <unsigned kRows, unsigned kChunks>
using SharedRows = Chunk[kRows][kChunks + 1];

__device__ __forceinline__ int dot16(const Chunk& a, const Chunk& b, int sum) {
#pragma unroll
  for (unsigned word = 0; word < 4; ++word) sum = dot4(a[word], b[word], sum);
  return sum;
}

// A thread's sums lie 16 rows and columns apart, so it reads a few chunks for many products.
template <unsigned kRows, unsigned kCols>
struct VectorCores {
  static constexpr unsigned kDown = kRows / 16;
  static constexpr unsigned kAcross = kCols / 16;
  static constexpr unsigned kSums = kDown * kAcross;

  __device__ static bool available() { return true; }

  __device__ static TileOffset offset_of(unsigned index) {
    return {threadIdx.x / 16 + index / kAcross * 16, threadIdx.x % 16 + index % kAcross * 16};
  }

  template <unsigned kChunks, class Sum, class Dot, class Row>
  __device__ __forceinline__ static void multiply_with(Dot dot, const Row* a, const Row* b,
                                                       unsigned first, Sum (&sums)[kSums]) {
#pragma unroll 1  // unrolled, every chunk's operands would be held in registers at once
    for (unsigned chunk = first; chunk < first + kChunks; ++chunk) {
      Chunk rows[kDown];
#pragma unroll
      for (unsigned i = 0; i < kDown; ++i) rows[i] = a[offset_of(i * kAcross).row][chunk];
#pragma unroll
      for (unsigned j = 0; j < kAcross; ++j) {
        const Chunk col = b[offset_of(j).col][chunk];
#pragma unroll
        for (unsigned i = 0; i < kDown; ++i) {
          sums[i * kAcross + j] = dot(rows[i], col, sums[i * kAcross + j]);
        }
      }
    }
  }

  template <unsigned kChunks, class Row>
  __device__ __forceinline__ static void multiply(const Row* a, const Row* b, unsigned first,
                                                  int (&sums)[kSums]) {
    const auto dot = [](const Chunk& row, const Chunk& col, int sum) {
      return dot16(row, col, sum);
    };
    multiply_with<kChunks>(dot, a, b, first, sums);
  }
};

// The wavefronts stand in two rows, or in more if the tile is too thin for that, and each covers
// its part with fragments. On a device the layout is a constant, so every loop here unrolls.
template <unsigned kRows, unsigned kCols>
class MatrixCores {
 public:
  static constexpr unsigned kSums = kRows * kCols / kThreads;

  __device__ static bool available() { return matrix_instruction() != MatrixInstruction::none; }

  __device__ __forceinline__ static TileOffset offset_of(unsigned index) {
    const FragmentLayout layout = layout_of(matrix_instruction());
    const TileOffset corner = corner_of(layout, index / layout.sums.registers);
    const unsigned lane = threadIdx.x % layout.lanes;
    const unsigned reg = index % layout.sums.registers;
    return {corner.row + layout.at(layout.sums.row, lane, reg),
            corner.col + layout.at(layout.sums.col, lane, reg)};
  }

  template <unsigned kChunks, class Row>
  __device__ __forceinline__ static void multiply(const Row* a, const Row* b, unsigned first,
                                                  int (&sums)[kSums]) {
    const FragmentLayout layout = layout_of(matrix_instruction());
#pragma unroll
    for (unsigned word = 0; word < 4 * kChunks; word += layout.depth_words) {
#pragma unroll
      for (unsigned index = 0; index < kSums; index += layout.sums.registers) {
        const TileOffset corner = corner_of(layout, index / layout.sums.registers);
        const unsigned chunk = first + word / 4;
        multiply_fragments(load(layout, layout.a, a + corner.row, chunk, 4 * kChunks),
                           load(layout, layout.b, b + corner.col, chunk, 4 * kChunks),
                           sums + index);
      }
    }
  }

 private:
  __device__ __forceinline__ static TileOffset corner_of(const FragmentLayout& layout,
                                                         unsigned fragment) {
    const unsigned wave = threadIdx.x / layout.lanes;
    const unsigned waves = kThreads / layout.lanes;
    const unsigned waves_across = waves / 2 < kCols / 16 ? waves / 2 : kCols / 16;
    const unsigned waves_down = waves / waves_across;
    const unsigned wave_cols = kCols / waves_across;
    const unsigned across = wave_cols / layout.cols;
    return {wave % waves_down * (kRows / waves_down) + fragment / across * kFragmentRows,
            wave / waves_down * wave_cols + fragment % across * layout.cols};
  }

  // An instruction that is deeper than `most_words` gets zeros for the rest.
  template <class Row>
  __device__ __forceinline__ static Fragment load(const FragmentLayout& layout,
                                                  const Placement& placement, const Row* rows,
                                                  unsigned chunk, unsigned most_words) {
    const unsigned lane = threadIdx.x % layout.lanes;
    Fragment fragment{};
#pragma unroll
    for (unsigned reg = 0; reg < placement.registers; ++reg) {
      const unsigned word = layout.at(placement.col, lane, reg);
      if (word >= most_words) continue;
      fragment.words[reg] = rows[layout.at(placement.row, lane, reg)][chunk + word / 4][word % 4];
    }
    return fragment;
  }
};

}  // namespace qkern::gpu::kernels
