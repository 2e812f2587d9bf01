// f32 activations times int8 or int4 weights, which are decoded in registers.
#include "kernels/float_tile.hpp"

namespace qkern::gpu::kernels {
namespace {

// A chunk of weights with its scale. It holds one or two groups of 16 consecutive values.
template <WeightFormat kFormat>
struct ScaledChunk {
  static constexpr bool kInt8 = kFormat == WeightFormat::int8_row_scales;
  static constexpr unsigned kGroups = kInt8 ? 1 : 2;
  static constexpr unsigned kValues = 16 * kGroups;

  // Outside the matrix the scale is 0.
  __device__ __forceinline__ static ScaledChunk load(const QuantizedMatrix& w, std::size_t row,
                                                     std::size_t chunk) {
    if (row >= w.rows || chunk >= w.chunks_per_row) return {};
    const std::size_t index = row * w.chunks_per_row + chunk;
    const Chunk values = static_cast<const Chunk*>(w.values)[index];
    if constexpr (kFormat == WeightFormat::int4_block_scales) {
      return {values, half_to_float(static_cast<const Half*>(w.scales)[index].bits)};
    } else {
      return {values, static_cast<const float*>(w.scales)[row]};
    }
  }

  __device__ __forceinline__ float unscaled(unsigned group, unsigned i) const {
    if constexpr (kInt8) {
      return static_cast<std::int8_t>(bits[i / 4] >> (i % 4 * 8));
    } else {
      // Masking a word at once leaves bytes, which convert to f32 in one instruction each.
      const std::uint32_t nibbles = bits[i / 4] >> (4 * group) & 0x0f0f0f0fU;
      return static_cast<float>(nibbles >> (i % 4 * 8) & 0xffU) - 8.0F;
    }
  }

  Chunk bits;
  float scale;
};

// The weights as an operand of matmul_tiled. Two threads share a row, and decode a group each.
template <WeightFormat kFormat>
struct DecodedRows {
  using Fetched = ScaledChunk<kFormat>;
  static constexpr unsigned kWidth = kThreads / 2;

  __device__ __forceinline__ Fetched fetch(std::size_t first_row, std::size_t first_k) const {
    return Fetched::load(matrix, first_row + threadIdx.x / 2,
                         (first_k + threadIdx.x % 2 * 16) / Fetched::kValues);
  }

  __device__ __forceinline__ static void stage(const Fetched& fetched,
                                               SharedFloats<kWidth>& shared) {
    const unsigned group = threadIdx.x % 2;
#pragma unroll
    for (unsigned i = 0; i < 16; ++i) {
      shared.values[16 * group + i][threadIdx.x / 2] = fetched.unscaled(group, i) * fetched.scale;
    }
  }

  QuantizedMatrix matrix;
};

constexpr unsigned kRowsPerWave = 2;

// Adds to each of a wavefront's sums one lane's share of a row of x times a row of weights.
template <class Weights>
__device__ __forceinline__ void accumulate_row(const Matrix<const float>& x, std::size_t x_row,
                                               const QuantizedMatrix& w, std::size_t first_w_row,
                                               float (&sums)[kRowsPerWave]) {
  // A lane needs 4 or 8 consecutive loads of x for each chunk. Through shared memory those loads
  // coalesce and serve the whole block; the spare one in each row avoids bank conflicts.
  constexpr unsigned kLoads = Weights::kValues / 4;
  __shared__ Float4 shared_x[kMaxWaveSize][kLoads + 1];

  for (std::size_t first_chunk = 0; first_chunk < w.chunks_per_row; first_chunk += wave_size()) {
    Weights weights[kRowsPerWave];
#pragma unroll
    for (unsigned r = 0; r < kRowsPerWave; ++r) {
      weights[r] = Weights::load(w, first_w_row + r, first_chunk + lane_index());
    }
    for (unsigned i = threadIdx.x; i < wave_size() * kLoads; i += kThreads) {
      shared_x[i / kLoads][i % kLoads] = load_floats(x, x_row, (first_chunk * kLoads + i) * 4);
    }
    __syncthreads();
    float dots[kRowsPerWave] = {};
#pragma unroll
    for (unsigned load = 0; load < kLoads; ++load) {
      const Float4 inputs = shared_x[lane_index()][load];
#pragma unroll
      for (unsigned r = 0; r < kRowsPerWave; ++r) {
#pragma unroll
        for (unsigned i = 0; i < 4; ++i) {
          dots[r] += inputs[i] * weights[r].unscaled(load / 4, load % 4 * 4 + i);
        }
      }
    }
#pragma unroll
    for (unsigned r = 0; r < kRowsPerWave; ++r) sums[r] += dots[r] * weights[r].scale;
    __syncthreads();
  }
}

// A wavefront for every two rows of weights, its lanes side by side along k.
template <WeightFormat kFormat>
__global__ void __launch_bounds__(kThreads, kLeastResident)
    quantized_gemv(FloatProduct p, QuantizedMatrix w) {
  const std::size_t rows_per_block = waves_per_block() * kRowsPerWave;
  for (std::size_t block_row = blockIdx.x * rows_per_block; block_row < w.rows;
       block_row += gridDim.x * rows_per_block) {
    const std::size_t first_w_row = block_row + wave_index() * kRowsPerWave;
    for (std::size_t x_row = 0; x_row < p.x.rows; ++x_row) {
      float sums[kRowsPerWave] = {};
      accumulate_row<ScaledChunk<kFormat>>(p.x, x_row, w, first_w_row, sums);
#pragma unroll
      for (unsigned r = 0; r < kRowsPerWave; ++r) {
        const float sum = wave_reduce(sums[r]);
        if (lane_index() == 0) store_output(p, x_row, first_w_row + r, sum);
      }
    }
  }
}

template <WeightFormat kFormat>
void run_as(const FloatProduct& problem, const QuantizedMatrix& w, Launch launch) {
  if (problem.x.rows > kMaxGemvRows) {
    queue_matmul("matmul_tiled<DecodedRows>", problem, DecodedRows<kFormat>{w}, launch);
  } else {
    queue("quantized_gemv", quantized_gemv<kFormat>,
          blocks_for_waves(ceil_div(w.rows, kRowsPerWave)), launch, problem, w);
  }
}

}  // namespace

void run(const FloatProduct& problem, const QuantizedMatrix& w, Launch launch) {
  switch (w.format) {
    case WeightFormat::int8_row_scales:
      return run_as<WeightFormat::int8_row_scales>(problem, w, launch);
    case WeightFormat::int4_row_scales:
      return run_as<WeightFormat::int4_row_scales>(problem, w, launch);
    case WeightFormat::int4_block_scales:
      return run_as<WeightFormat::int4_block_scales>(problem, w, launch);
  }
}

}  // namespace qkern::gpu::kernels
