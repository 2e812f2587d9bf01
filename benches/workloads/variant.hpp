// The conditions under which a model-scale row runs: its threads, and where its weights are.
#pragma once

#include <string>
#include <vector>

#include "workloads/roofline.hpp"

namespace qkern::bench {

/// Cold weights come from memory, as a model's layers do.
enum class Cache { hot, cold };

struct Variant {
  Machine machine{};
  Cache cache = Cache::hot;

  /// "1t_hot", "4t_hot", "mt_cold"
  [[nodiscard]] std::string name() const;
  /// Threads::all leaves the count to the library, as a caller's default Options do.
  [[nodiscard]] Options options(Activations activations = Activations::f32) const;
  [[nodiscard]] Clock clock() const;
  /// Gives a row that may have several threads the counter `threads_used`, and says so beside it.
  void note_threads(int used, Workload& workload) const;
};

/// Those of --threads, or else `usual`.
std::vector<Threads> threads_or(std::vector<Threads> usual);

}  // namespace qkern::bench
