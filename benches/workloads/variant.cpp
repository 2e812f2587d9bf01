#include "workloads/variant.hpp"

#include <fmt/format.h>

#include "workloads/sweeps.hpp"

namespace qkern::bench {

std::string Variant::name() const {
  return (machine.threads == Threads::all ? "m" : std::to_string(options().threads)) +
         (cache == Cache::hot ? "t_hot" : "t_cold");
}

Options Variant::options(Activations activations) const {
  return {
      .threads = static_cast<int>(machine.threads), .activations = activations, .isa = machine.isa};
}

Clock Variant::clock() const {
  return machine.threads == Threads::one ? Clock::cpu : Clock::wall;
}

void Variant::note_threads(int used, Workload& workload) const {
  if (machine.threads == Threads::one) return;
  workload.counters["threads_used"] = used;
  workload.label +=
      fmt::format("{}{} thread{}", workload.label.empty() ? "" : "; ", used, used == 1 ? "" : "s");
}

std::vector<Threads> threads_or(std::vector<Threads> usual) {
  if (!user_threads().empty()) usual.clear();
  for (const int count : user_threads()) usual.push_back(Threads{count});
  return usual;
}

}  // namespace qkern::bench
