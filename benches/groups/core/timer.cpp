// The core group that times the library's own timing helpers.
#include <chrono>
#include <cstdint>
#include <thread>

#include <qkern/timing.hpp>

#include "harness/group.hpp"
#include "workloads/verify.hpp"

namespace qkern::bench {
namespace {

Workload start_and_stop() {
  Timer timer;
  timer.start();
  std::this_thread::sleep_for(std::chrono::milliseconds(1));
  timer.stop();
  require(timer.elapsed_ns() >= 1'000'000, "a sleep of 1 ms to take at least that");
  return {.loop = repeat([timer]() mutable {
            timer.start();
            timer.stop();
            return timer.elapsed_ns();
          })};
}

Workload record_sample() {
  constexpr std::size_t kSamplesKept = 10'000;
  BenchStats stats(1000);
  for (const std::uint64_t ns : {300U, 100U, 200U}) stats.add_sample(ns);
  require(stats.sample_count() == 3 && stats.min_ns() == 100, "the least of three samples");
  return {.loop = repeat([stats]() mutable {
            if (stats.sample_count() == kSamplesKept) stats.clear();
            stats.add_sample(100);
            return stats.min_ns();
          })};
}

Workload gflops() {
  auto step = [operations = std::uint64_t{2'000'000'000}, ns = std::uint64_t{1'000'000}] {
    return compute_gflops(operations, ns);
  };
  require(step() == 2000, "2e9 operations in 1 ms to be 2000 GFLOP/s");
  return {.loop = repeat(step)};
}

void add_timer_rows(Registry& registry) {
  registry.add({.name = "timer_overhead/timer_start_stop", .prepare = start_and_stop});
  registry.add({.name = "timer_overhead/bench_stats_record", .prepare = record_sample});
  registry.add({.name = "timer_overhead/compute_gflops", .prepare = gflops});
}

const Registration kTimer{{.name = "timer_overhead", .core = true, .add_rows = add_timer_rows}};

}  // namespace
}  // namespace qkern::bench
