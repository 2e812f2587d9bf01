// Runs rows under Google Benchmark: verifies each once, keeps its inputs, and applies the floor.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "harness/json_output.hpp"
#include "harness/perf_counters.hpp"
#include "harness/row.hpp"

namespace qkern::bench {

class Runner {
 public:
  struct Settings {
    bool floors = true;
    const PerfCounters* counters = nullptr;
    SampleLog* log = nullptr;
  };

  explicit Runner(Settings settings);

  /// Registers `row`, which must outlive the runner, with Google Benchmark.
  void enroll(const Row& row);

  /// Logs the floor's verdict on a row that is done, and frees its inputs.
  void finish(const std::string& reported_name);

 private:
  struct Entry {
    const Row* row = nullptr;
    std::optional<Workload> workload;
    std::uint64_t last_use = 0;
    std::optional<double> floor_ns;
    bool under_floor = false;
    // Once failed, always failed: Google Benchmark 1.7 crashes if only the first repetition does.
    std::optional<std::string> failure;
  };

  void run(Entry& entry, benchmark::State& state);
  void prepare(Entry& entry);
  void make_room(std::size_t bytes);
  void time(Entry& entry, benchmark::State& state) const;
  static void apply_floor(Entry& entry, double iteration_ns);

  Settings settings_;
  std::size_t memory_budget_;
  std::uint64_t uses_ = 0;
  std::map<std::string, Entry> entries_;
};

}  // namespace qkern::bench
