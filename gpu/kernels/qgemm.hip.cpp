// The exact int8 product.
#include "kernels/narrow_tile.hpp"

namespace qkern::gpu::kernels {
namespace {

constexpr std::size_t kMaxInt32Depth = 131'071;  // one more product of -128s passes int32

// round() subtracts from its argument, and fusing the product into that would move the ties.
__device__ __forceinline__ void store_rounded(const Int8Product& p, std::size_t row,
                                              std::size_t col, double dot) {
  const float scale = unfused_product(p.a_scale, p.b_scales[col]);
  const double value = round(unfused_product(dot, double{scale})) + (p.bias ? p.bias[col] : 0);
  p.out[row * p.b.rows + col] =
      static_cast<std::int32_t>(fmin(fmax(value, double{INT32_MIN}), double{INT32_MAX}));
}

template <template <unsigned, unsigned> class Units>
__global__ void __launch_bounds__(kThreads) qgemm_tiled(Int8Product p) {
  using Operand = RowsAlongK<std::int8_t>;
  multiply_narrow_tiles<Units<kTileSide, kTileSide>, int>(
      Operand{p.a}, Operand{p.b}, p.b.rows,
      [&](std::size_t row, std::size_t col, int dot) { store_rounded(p, row, col, dot); });
}

// A wavefront for each output, its lanes side by side along k, summing in 64 bits.
__global__ void __launch_bounds__(kThreads) qgemv(Int8Product p) {
  constexpr unsigned kLoadsInFlight = 4;
  const unsigned wave_bytes = wave_size() * kChunkBytes;
  for (std::size_t col = grid_thread() / wave_size(); col < p.b.rows;
       col += grid_threads() / wave_size()) {
    for (std::size_t row = 0; row < p.a.rows; ++row) {
      long long total = 0;
      for (std::size_t k = lane_index() * kChunkBytes; k < p.a.cols;
           k += kLoadsInFlight * wave_bytes) {
        Chunk weights[kLoadsInFlight];
#pragma unroll
        for (unsigned i = 0; i < kLoadsInFlight; ++i) {
          weights[i] = load_chunk(p.b, col, k + i * wave_bytes);
        }
        int sum = 0;
#pragma unroll
        for (unsigned i = 0; i < kLoadsInFlight; ++i) {
          sum = dot16(load_chunk(p.a, row, k + i * wave_bytes), weights[i], sum);
        }
        total += sum;
      }
      total = wave_reduce(total);
      if (lane_index() == 0) store_rounded(p, row, col, static_cast<double>(total));
    }
  }
}

__global__ void __launch_bounds__(kThreads) find_instruction(int* compiled_in) {
  if (threadIdx.x == 0) *compiled_in = matrix_instruction() != MatrixInstruction::none ? 1 : 0;
}

}  // namespace

void report_matrix_instruction(int* compiled_in, Launch launch) {
  queue("find_instruction", find_instruction, 1, launch, compiled_in);
}

bool is_tiled(const Int8Product& problem) {
  return problem.a.rows > kMaxGemvRows && problem.a.cols <= kMaxInt32Depth;
}

void run(const Int8Product& problem, Cores cores, Launch launch) {
  const std::size_t tiles = narrow_tile_count(problem.a.rows, problem.b.rows);
  if (!is_tiled(problem)) {
    queue("qgemv", qgemv, blocks_for_waves(problem.b.rows), launch, problem);
  } else if (cores == Cores::matrix) {
    queue("qgemm_tiled<MatrixCores>", qgemm_tiled<MatrixCores>, tiles, launch, problem);
  } else {
    queue("qgemm_tiled<VectorCores>", qgemm_tiled<VectorCores>, tiles, launch, problem);
  }
}

}  // namespace qkern::gpu::kernels
