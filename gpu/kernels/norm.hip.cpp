// Layer norm and RMS norm: one pass for a row's statistics, and one, from the cache, to apply them.
#include "kernels/chunks.hpp"
#include "kernels/grid.hpp"

namespace qkern::gpu::kernels {
namespace {

constexpr std::size_t kMaxWaveRow = 1024;

// The threads that share a row: a wavefront needs no barrier, and a block has more loads in flight.
struct WaveTeam {
  __device__ static unsigned size() { return wave_size(); }
  __device__ static double sum(double value) { return wave_reduce(value); }
};

struct BlockTeam {
  __device__ static unsigned size() { return kThreads; }
  __device__ static double sum(double value) { return block_reduce(value); }
};

struct Statistics {
  double mean;
  double inverse_deviation;
};

// Sums are in double, where no square overflows, and are taken about the row's first value, so that
// a mean which dwarfs the spread does not cancel the variance away.
template <class Team>
__device__ __forceinline__ Statistics measure(const Norm& p, std::size_t row) {
  const bool centred = p.beta.rows != 0;
  const double pivot = centred ? p.x.data[row * p.x.cols] : 0.0F;
  double sum = 0;
  double squares = 0;
  for (std::size_t col = 4 * (threadIdx.x % Team::size()); col < p.x.cols;
       col += 4 * Team::size()) {
    const Float4 values = load_floats(p.x, row, col);
#pragma unroll
    for (unsigned i = 0; i < 4; ++i) {
      const double offset = col + i < p.x.cols ? values[i] - pivot : 0.0;
      sum += offset;
      squares += offset * offset;
    }
  }
  const auto count = static_cast<double>(p.x.cols);
  const double mean_offset = centred ? Team::sum(sum) / count : 0.0;
  const double denominator = Team::sum(squares) / count - mean_offset * mean_offset + p.eps;
  return {pivot + mean_offset, denominator <= 0 ? 0.0 : 1 / sqrt(denominator)};
}

template <class Team, class Standardize>
__device__ __forceinline__ void apply(const Norm& p, std::size_t row, Standardize standardize) {
  for (std::size_t col = 4 * (threadIdx.x % Team::size()); col < p.x.cols;
       col += 4 * Team::size()) {
    Float4 values = load_floats(p.x, row, col);
    const Float4 gamma = load_floats(p.gamma, 0, col);
    const Float4 beta = load_floats(p.beta, 0, col);
#pragma unroll
    for (unsigned i = 0; i < 4; ++i) values[i] = gamma[i] * standardize(values[i]) + beta[i];
    store_floats(p.out, row, col, values);
  }
}

template <class Team>
__global__ void __launch_bounds__(kThreads) normalize_rows(Norm p) {
  for (std::size_t row = grid_thread() / Team::size(); row < p.x.rows;
       row += grid_threads() / Team::size()) {
    const Statistics stats = measure<Team>(p, row);
    // Double is slow on most Radeons. Away from the ends of f32's range, two floats hold the mean.
    if (stats.inverse_deviation > 1e-30 && stats.inverse_deviation < 1e30) {
      const auto mean_high = static_cast<float>(stats.mean);
      const auto mean_low = static_cast<float>(stats.mean - mean_high);
      const auto inverse = static_cast<float>(stats.inverse_deviation);
      apply<Team>(p, row, [=](float x) { return (x - mean_high - mean_low) * inverse; });
    } else {
      apply<Team>(p, row, [=](float x) {
        return static_cast<float>((x - stats.mean) * stats.inverse_deviation);
      });
    }
  }
}

}  // namespace

void run(const Norm& problem, Launch launch) {
  if (problem.x.cols <= kMaxWaveRow) {
    queue("normalize_rows<WaveTeam>", normalize_rows<WaveTeam>, blocks_for_waves(problem.x.rows),
          launch, problem);
  } else {
    queue("normalize_rows<BlockTeam>", normalize_rows<BlockTeam>, problem.x.rows, launch, problem);
  }
}

}  // namespace qkern::gpu::kernels
