// How weights are made cold: they take turns, and are more together than any cache holds.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include <qkern/weights.hpp>

#include "harness/row.hpp"
#include "support/row_name.hpp"

namespace qkern::bench {

/// How many copies of `bytes` overflow the CPU's caches several times over.
std::size_t cold_copies(std::size_t bytes);

/// Matrices, or whatever holds one, taken in turn.
template <class Matrix>
class Rotation {
 public:
  explicit Rotation(std::vector<Matrix> matrices) : matrices_(std::move(matrices)) {}

  /// Each is built from `arguments`.
  template <class... Arguments>
  static Rotation of_copies(std::size_t count, const Arguments&... arguments) {
    std::vector<Matrix> copies;
    copies.reserve(count);
    while (copies.size() < count) copies.emplace_back(arguments...);
    return Rotation(std::move(copies));
  }

  [[nodiscard]] std::size_t size() const { return matrices_.size(); }
  [[nodiscard]] std::span<const Matrix> all() const { return matrices_; }
  Matrix& current() { return matrices_[turn_]; }

  Matrix& next() {
    if (++turn_ == matrices_.size()) turn_ = 0;
    return current();
  }

 private:
  std::vector<Matrix> matrices_;
  std::size_t turn_ = 0;
};

/// Removes a matrix from every core's caches.
void evict_from_caches(const Weights& weights);

/// Gives `multiply` the next matrix at each iteration. Where there is no memory to spare for
/// enough cold ones, as beside a model, those that there are get evicted between rounds.
template <class Matrix, class Multiply>
Loop rotating_loop(Rotation<Matrix> matrices, Cache cache, Multiply multiply) {
  const Weights& first = matrices.current();
  if (cache != Cache::cold || matrices.size() >= cold_copies(first.memory_bytes())) {
    return repeat(
        [matrices = std::move(matrices), multiply]() mutable { multiply(matrices.next()); });
  }
  const auto shared = std::make_shared<const Rotation<Matrix>>(std::move(matrices));
  return [shared, multiply](benchmark::State& state) {
    Seconds taken{};
    for (auto left = static_cast<std::size_t>(state.max_iterations);;) {
      // Asking for one more than is left stops Google Benchmark's clocks.
      const auto round = shared->all().first(std::clamp<std::size_t>(left, 1, shared->size()));
      if (!state.KeepRunningBatch(std::ssize(round))) return taken;
      state.PauseTiming();
      for (const Weights& matrix : round) evict_from_caches(matrix);
      state.ResumeTiming();
      const auto start = std::chrono::steady_clock::now();
      for (const Matrix& matrix : round) multiply(matrix);
      taken += std::chrono::steady_clock::now() - start;
      left -= round.size();
    }
  };
}

}  // namespace qkern::bench
