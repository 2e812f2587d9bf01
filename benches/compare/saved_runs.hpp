// Comparing runs that were made at different times, and following them over commits.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compare/comparison.hpp"
#include "runs/run.hpp"

namespace qkern::compare {

inline constexpr double kSavedThreshold = 0.10;

struct SavedRuns {
  std::string label;
  std::vector<Run> runs;
};

Comparison compare_saved(SavedRuns old_runs, SavedRuns new_runs, double threshold = kSavedThreshold,
                         bool allow_different_cpus = false);

struct History {
  struct Benchmark {
    std::string name;
    std::vector<std::optional<Row>> rows;  // one for each commit
  };
  std::string label;
  std::vector<std::string> notes{};
  std::vector<std::string> commits{};  // by the date of their first run; file names if unrecorded
  std::vector<Benchmark> benchmarks{};
  bool is_dated = true;  // false if the order of the commits is not known
};

History make_history(SavedRuns saved, bool allow_different_cpus = false);

}  // namespace qkern::compare
