// Products with weights in any format: the choice of kernel, for each format in the CPU's list.
#include "kernels/float_tile.hpp"
#include "kernels/panel_gemv.hpp"
#include "kernels/scaled_tile.hpp"

namespace qkern::gpu::kernels {
namespace {

// The weights as an operand of matmul_tiled. Two threads share a row, and take 16 values each.
template <class F>
struct DecodedPanels {
  using Fetched = Slice<F, 1>;
  static constexpr unsigned kWidth = kThreads / 2;

  __device__ __forceinline__ Fetched fetch(std::size_t first_row, std::size_t first_k) const {
    const unsigned own_k = threadIdx.x / kWidth * 16 / Fetched::kDepth * Fetched::kDepth;
    return Fetched(panels, first_row + threadIdx.x % kWidth, first_k + own_k);
  }

  __device__ __forceinline__ static void stage(const Fetched& fetched,
                                               SharedFloats<kWidth>& shared) {
#pragma unroll
    for (unsigned quad = 0; quad < kStepDepth / 4; ++quad) {
      if (quad / 4 != threadIdx.x / kWidth) continue;
      const Float4 weights = fetched.weights(0, quad % (Fetched::kDepth / 4));
#pragma unroll
      for (unsigned i = 0; i < 4; ++i) {
        shared.values[4 * quad + i][threadIdx.x % kWidth] = weights[i];
      }
    }
  }

  cpu::Panels panels;
};

std::size_t gemv_blocks(const FloatProduct& problem) {
  return problem.y.rows * ceil_div(problem.y.cols, kPanelRows);
}

template <class F>
void run_with_floats(const FloatProduct& problem, const cpu::Panels& w, Launch launch) {
  if (problem.y.rows > kMaxGemvRows) {
    queue_matmul("matmul_tiled<DecodedPanels>", problem, DecodedPanels<F>{w}, launch);
  } else {
    queue("panel_gemv<f32>", panel_gemv<F, Matrix<const float>>, gemv_blocks(problem), launch,
          problem, problem.x, w);
  }
}

template <class F>
void run_with_int8(const FloatProduct& problem, const QuantizedRows& x, const cpu::Panels& w,
                   Cores cores, Launch launch) {
  const std::size_t tiles =
      ceil_div(problem.y.rows, kScaledRows) * ceil_div(problem.y.cols, kScaledCols);
  if constexpr (cpu::Quantized<F>) {
    if (problem.y.rows <= kMaxGemvRows) {
      queue("panel_gemv<int8>", panel_gemv<F, QuantizedRows>, gemv_blocks(problem), launch, problem,
            x, w);
    } else if (cores == Cores::matrix) {
      queue("scaled_tiled<MatrixCores>", scaled_tiled<F, MatrixCores>, tiles, launch, problem, x,
            w);
    } else {
      queue("scaled_tiled<VectorCores>", scaled_tiled<F, VectorCores>, tiles, launch, problem, x,
            w);
    }
  }
}

}  // namespace

void run(const FloatProduct& problem, Format format, const cpu::Panels& w, Launch launch) {
#define QKERN_KERNELS(name, Description) run_with_floats<cpu::Description>,
  constexpr std::array kKernels = {QKERN_FORMATS(QKERN_KERNELS)};
#undef QKERN_KERNELS
  kKernels[static_cast<std::size_t>(format)](problem, w, launch);
}

void run(const FloatProduct& problem, const QuantizedRows& x, Format format, const cpu::Panels& w,
         Cores cores, Launch launch) {
#define QKERN_KERNELS(name, Description) run_with_int8<cpu::Description>,
  constexpr std::array kKernels = {QKERN_FORMATS(QKERN_KERNELS)};
#undef QKERN_KERNELS
  kKernels[static_cast<std::size_t>(format)](problem, x, w, cores, launch);
}

}  // namespace qkern::gpu::kernels
