// The two tilings of the f32 product.
#include "kernels/float_tile.hpp"

namespace qkern::gpu::kernels {
namespace {

// Column-major weights already have k down the rows: one 16-byte load and store for each thread.
struct ColumnMajorFloats {
  static constexpr unsigned kWidth = 32;
  static constexpr unsigned kThreadsPerK = kWidth / 4;

  __device__ __forceinline__ Float4 fetch(std::size_t first_row, std::size_t first_k) const {
    return load_floats(transposed, first_k + threadIdx.x / kThreadsPerK,
                       first_row + threadIdx.x % kThreadsPerK * 4);
  }

  __device__ __forceinline__ static void stage(const Float4& fetched,
                                               SharedFloats<kWidth>& shared) {
    shared.pack_at<4>(threadIdx.x / kThreadsPerK, threadIdx.x % kThreadsPerK * 4) = fetched;
  }

  Matrix<const float> transposed;
};

}  // namespace

void run_blocked(const FloatProduct& problem, Matrix<const float> w, Launch launch) {
  queue_matmul("matmul_blocked", problem, RowMajorFloats<128>{w}, {1, problem.x.cols}, launch);
}

void run_small(const FloatProduct& problem, Matrix<const float> w_transposed, Launch launch) {
  queue_matmul("matmul_small", problem, ColumnMajorFloats{w_transposed}, {1, problem.x.cols},
               launch);
}

}  // namespace qkern::gpu::kernels
