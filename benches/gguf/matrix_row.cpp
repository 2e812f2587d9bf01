#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <vector>

#include "gguf/eviction.hpp"
#include "gguf/rows.hpp"
#include "workloads/format_rows.hpp"

namespace qkern::bench {
namespace {

using PackedMatrices = std::vector<const PackedMatrix*>;

// Stopping the clocks takes up to a microsecond, so small matrices are evicted several at a time.
std::size_t matrices_in_a_round(std::size_t bytes_each, Cache cache) {
  constexpr std::size_t kEnoughBytes = std::size_t{4} << 20;
  return cache == Cache::hot ? 1 : std::clamp<std::size_t>(kEnoughBytes / bytes_each, 1, 16);
}

PackedMatrices first_matrices(ModelFile& model, const MatrixKind& kind, std::size_t most) {
  PackedMatrices matrices;
  for (const GgufTensor* tensor : kind.tensors) {
    for (const PackedMatrix& matrix : model.packed(*tensor)) {
      matrices.push_back(&matrix);
      if (matrices.size() == most) return matrices;
    }
  }
  return matrices;
}

Seconds time_cold(const ModelCase& on, std::span<const PackedMatrix* const> matrices,
                  benchmark::State& state) {
  const Options options = on.options();
  Seconds taken{};
  for (auto left = static_cast<std::size_t>(state.max_iterations);;) {
    // Asking for one more than is left stops Google Benchmark's clocks.
    const auto round = matrices.first(std::clamp<std::size_t>(left, 1, matrices.size()));
    if (!state.KeepRunningBatch(std::ssize(round))) return taken;
    state.PauseTiming();
    for (const PackedMatrix* matrix : round) evict_from_caches(matrix->memory);
    state.ResumeTiming();
    const auto start = std::chrono::steady_clock::now();
    for (const PackedMatrix* matrix : round) on.operands->multiply(matrix->weights, on.m, options);
    taken += std::chrono::steady_clock::now() - start;
    left -= round.size();
  }
}

Workload matrix_workload(const ModelCase& on, const PackedMatrices& matrices) {
  Findings findings;
  for (const PackedMatrix* matrix : matrices) {
    on.operands->check(matrix->weights, on.m, on.options(), findings);
  }
  Workload workload{.error = findings.error};
  on.variant.note_threads(findings.threads, workload);
  if (on.variant.cache == Cache::cold) {
    workload.loop = [=](benchmark::State& state) { return time_cold(on, matrices, state); };
    return workload;
  }
  const auto step = [on, options = on.options(), weights = &matrices.front()->weights] {
    on.operands->multiply(*weights, on.m, options);
  };
  workload.loop = repeat(step);
  workload.settle = step;  // The rows that ran in between have taken the cache.
  return workload;
}

}  // namespace

Row matrix_row(const ModelCase& on, const MatrixKind& kind) {
  const Shape shape{on.m, kind.rows, kind.cols};
  const Work work = matmul_work(kind.format, shape);
  const std::size_t weight_bytes = Weights::bytes_needed(kind.format, shape.n, shape.k);
  const Multiplier multiplier = matmul_multiplier(kind.format, on.activations);
  const Machine machine = on.variant.machine;
  return {.name = fmt::format("gguf/{}/{}/{}", kernel_name(kind.format, on.activations),
                              on.variant.name(), shape.name()),
          .work = work,
          // In a cold row only the weights must come from memory; the activations stay in a cache.
          .floor = on.variant.cache == Cache::hot
                       ? roofline(work, multiplier, machine)
                       : roofline({work.operations, weight_bytes}, multiplier, machine, SIZE_MAX),
          .clock = on.variant.clock(),
          .contest = kGgufContest,
          .prepare = [on, &kind, most = matrices_in_a_round(weight_bytes, on.variant.cache)] {
            return matrix_workload(on, first_matrices(*on.model, kind, most));
          }};
}

}  // namespace qkern::bench
