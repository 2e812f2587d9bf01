// A row of the benchmark table: how to build and verify its inputs, and what to time.
#pragma once

#include <benchmark/benchmark.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

namespace qkern::bench {

using Seconds = std::chrono::duration<double>;
using Counters = std::map<std::string, double>;

/// Runs the iterations that Google Benchmark asks for and returns the time they took.
using Loop = std::function<Seconds(benchmark::State&)>;

/// Cuts a row's iterations into slices and times each. The best one shows how much of the row's
/// time went to passing disturbances, which it reports as the counter `mean_over_best`.
class Slices {
 public:
  explicit Slices(benchmark::State& state) : state_(state) {}

  /// Ends a slice and gives the iterations of the next; 0 once all are done.
  benchmark::IterationCount next();
  [[nodiscard]] Seconds taken() const { return taken_; }

 private:
  benchmark::State& state_;
  benchmark::IterationCount done_ = 0;
  benchmark::IterationCount running_ = 0;
  std::chrono::steady_clock::time_point start_{};
  Seconds taken_{};
  Seconds best_ = Seconds::max();  // for one iteration
};

/// The usual loop: calls `step` once an iteration. `step` owns its inputs and may be move-only.
/// Whatever it returns is kept from being optimised away.
template <class Step>
Loop repeat(Step step) {
  return [shared = std::make_shared<Step>(std::move(step))](benchmark::State& state) -> Seconds {
    Step& once = *shared;
    benchmark::DoNotOptimize(&once);  // Its buffers escape, so stores to them cannot be dropped.
    Slices slices(state);
    while (benchmark::IterationCount left = slices.next()) {
      for (; left != 0; --left) {
        if constexpr (std::is_void_v<decltype(once())>) {
          once();
        } else {
          auto result = once();
          benchmark::DoNotOptimize(result);
        }
        benchmark::ClobberMemory();
      }
    }
    return slices.taken();
  };
}

/// The loop for Clock::manual: `step` returns the Seconds that count, such as a device's time.
template <class Step>
Loop repeat_self_timed(Step step) {
  return [shared = std::make_shared<Step>(std::move(step))](benchmark::State& state) {
    Seconds total{};
    for ([[maybe_unused]] auto iteration : state) {
      const Seconds taken = (*shared)();
      state.SetIterationTime(taken.count());
      total += taken;
    }
    return total;
  };
}

/// A verified computation with its inputs, ready to be timed any number of times.
struct Workload {
  Loop loop{};
  std::optional<double> error{};   ///< Relative L2 error that the check found; 0 when exact.
  Counters counters{};             ///< Reported as they are, such as a code size.
  std::string label{};             ///< Shown beside the row.
  std::function<void()> settle{};  ///< Runs untimed before each timed stretch.
  /// Runs untimed after each, and throws if the result is no longer right.
  std::function<void()> check_afterwards{};
  std::optional<double> floor_ns{};  ///< In place of the row's, if a fresher one was measured.

  void add_label(const std::string& text) { label += (label.empty() ? "" : "; ") + text; }
};

/// What one iteration does. A count that is not 0 is reported as a rate.
struct Work {
  std::uint64_t operations = 0;  ///< A multiply-add is 2. Gives items_per_second.
  std::uint64_t bytes = 0;       ///< Gives bytes_per_second.
};

/// Google Benchmark adds /real_time or /manual_time to the name of a wall or manual row.
enum class Clock { cpu, wall, manual };

enum class Ceilings { remembered, measured_again };

/// The least nanoseconds that an iteration can take on this machine. See roofline.hpp.
using Floor = std::function<double(Ceilings)>;

struct Row {
  std::string name{};
  Work work{};
  /// With a floor the row reports its share of the roofline, and fails under half the floor.
  Floor floor{};
  /// Rows that use threads or child processes need Clock::wall.
  Clock clock = Clock::cpu;
  /// Memory that the workload holds, where that is more than work.bytes. Workloads are dropped
  /// when their row is done, or least recently used first when rows alternate and memory is short.
  std::size_t held_bytes = 0;
  /// Rows with the same key are timed in alternation, so that the machine's drift hits all alike.
  std::string contest{};
  /// Builds the inputs and checks the result, on the row's first use. An exception from here or
  /// from the loop makes an error row with its message and no time.
  std::function<Workload()> prepare{};
};

}  // namespace qkern::bench
