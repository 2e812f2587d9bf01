// The exact int8 product.
#include <cfloat>

#include "kernels/narrow_tile.hpp"
#include "kernels/panel_teams.hpp"

namespace qkern::gpu::kernels {
namespace {

constexpr std::size_t kMaxInt32Depth = 131'071;  // one more product of -128s passes int32

// round() subtracts from its argument, and fusing the product into that would move the ties.
__device__ __forceinline__ void store_rounded(const Int8Product& p, std::size_t row,
                                              std::size_t col, double dot) {
  const float scale = unfused_product(p.a_scale, p.b_scales[col]);
  const double value = round(unfused_product(dot, double{scale})) + (p.bias ? p.bias[col] : 0);
  const double clamped = fmin(fmax(value, double{INT32_MIN}), double{INT32_MAX});
  p.out.data[row * p.out.stride + col] =
      fabsf(scale) <= FLT_MAX ? static_cast<std::int32_t>(clamped) : INT32_MIN;
}

// Stages 64 rows of row_int8's panels. A thread takes one quad of four rows, which is a quarter of
// a line.
struct PanelsAlongK {
  static constexpr unsigned kQuads = kStepChunks * kChunkBytes / 4;

  __device__ __forceinline__ Chunk fetch(std::size_t first_row, std::size_t first_k) const {
    const std::size_t row = first_row + own_row();
    const std::size_t quad = first_k / 4 + own_quad();
    Chunk codes{};  // outside the matrix they meet zeros, or make sums that are not stored
    if (row < panels.rows && 4 * quad < panels.cols) {
      codes = *reinterpret_cast<const Chunk*>(panels.data + row / kPanelRows * panels.stride +
                                              quad * cpu::kLineBytes + row % kPanelRows * 4);
    }
    return codes;
  }

  __device__ __forceinline__ static void stage(const Chunk& codes, SharedOperand& shared) {
#pragma unroll
    for (unsigned i = 0; i < kThreadRows; ++i) {
      shared[own_row() + i][own_quad() / 4][own_quad() % 4] =
          codes[i] ^ cpu::RowInt8::Values::kOffset * kEachByte;
    }
  }

  __device__ static unsigned own_quad() {
    return threadIdx.x / kTeamThreads % kQuads;
  }
  __device__ static unsigned own_row() {
    return threadIdx.x / (kTeamThreads * kQuads) * kPanelRows +
           threadIdx.x % kTeamThreads * kThreadRows;
  }

  cpu::Panels panels;
};

template <template <unsigned, unsigned> class Units, class OperandB>
__global__ void __launch_bounds__(kThreads, kLeastResident) qgemm_tiled(Int8Product p, OperandB b) {
  multiply_narrow_tiles<Units<kTileSide, kTileSide>, int>(
      RowsAlongK<std::int8_t>{p.a}, b, p.out.cols,
      [&](std::size_t row, std::size_t col, int dot) { store_rounded(p, row, col, dot); });
}

// A wavefront for each output, its lanes side by side along k, summing in 64 bits.
__global__ void __launch_bounds__(kThreads) qgemv(Int8Product p, Matrix<const std::int8_t> b) {
  constexpr unsigned kLoadsInFlight = 4;
  const unsigned wave_bytes = wave_size() * kChunkBytes;
  for (std::size_t col = grid_thread() / wave_size(); col < b.rows;
       col += grid_threads() / wave_size()) {
    for (std::size_t row = 0; row < p.a.rows; ++row) {
      long long total = 0;
      for (std::size_t k = lane_index() * kChunkBytes; k < p.a.cols;
           k += kLoadsInFlight * wave_bytes) {
        Chunk weights[kLoadsInFlight];
#pragma unroll
        for (unsigned i = 0; i < kLoadsInFlight; ++i) {
          weights[i] = load_chunk(b, col, k + i * wave_bytes);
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

__global__ void __launch_bounds__(kThreads) qgemv_panels(Int8Product p, cpu::Panels b) {
  multiply_panels<cpu::RowInt8, long long>(
      p.a.rows, b,
      [&](const Slice<cpu::RowInt8, kThreadRows>& slice, std::size_t a_row, std::size_t k,
          long long(&sums)[kThreadRows]) {
        const Chunk first = load_chunk(p.a, a_row, k);
        const Chunk second = load_chunk(p.a, a_row, k + kChunkBytes);
#pragma unroll
        for (unsigned row = 0; row < kThreadRows; ++row) {
          sums[row] += dot16(second, slice.values(row, 1), dot16(first, slice.values(row, 0), 0));
        }
      },
      [&](std::size_t row, std::size_t col, long long dot) {
        if (col < b.rows) store_rounded(p, row, col, static_cast<double>(dot));
      });
}

template <class OperandB>
void queue_exact_tiles(const Int8Product& problem, const OperandB& b, Cores cores, Launch launch) {
  const std::size_t tiles = narrow_tile_count(problem.out.rows, problem.out.cols);
  if (cores == Cores::matrix) {
    queue("qgemm_tiled<MatrixCores>", qgemm_tiled<MatrixCores, OperandB>, tiles, launch, problem,
          b);
  } else {
    queue("qgemm_tiled<VectorCores>", qgemm_tiled<VectorCores, OperandB>, tiles, launch, problem,
          b);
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

void run(const Int8Product& problem, Matrix<const std::int8_t> b, Cores cores, Launch launch) {
  if (is_tiled(problem))
    return queue_exact_tiles(problem, RowsAlongK<std::int8_t>{b}, cores, launch);
  queue("qgemv", qgemv, blocks_for_waves(b.rows), launch, problem, b);
}

void run(const Int8Product& problem, const cpu::Panels& b, Cores cores, Launch launch) {
  if (is_tiled(problem)) return queue_exact_tiles(problem, PanelsAlongK{b}, cores, launch);
  queue("qgemv_panels", qgemv_panels, panel_grid<cpu::RowInt8>(problem.a.rows, b), launch, problem,
        b);
}

}  // namespace qkern::gpu::kernels
