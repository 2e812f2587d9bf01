// A benchmark group registers itself from its own file:
//
//   const Registration kScan{{.name = "scan", .flags = {...}, .add_rows = add_scan_rows}};
//
// Every flag of every group is applied before any group adds its rows.
#pragma once

#include <functional>
#include <iosfwd>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "harness/row.hpp"
#include "support/usage_error.hpp"

namespace qkern::bench {

struct Flag {
  std::string name{};        ///< With its dashes: "--scan-width".
  std::string value_name{};  ///< "N" in the help; empty for a switch.
  std::string help{};
  /// Called once for each time the flag is given; a switch gets an empty value.
  std::function<void(const std::string& value)> set{};
  /// The filter that this flag implies when the user gives none, such as "^scan/".
  std::string default_filter{};
  /// Overrules the filters that other flags imply, which then only say what this one runs on.
  bool filter_stands_alone = false;
  /// Runs in place of the benchmarks, after every flag is set, and returns the exit status.
  std::function<int()> command{};
};

/// What a group's add_rows talks to. It runs on every launch, so it should be quick and quiet.
class Registry {
 public:
  virtual ~Registry() = default;

  virtual void add(Row row) = 0;

  /// Adds an entry to the context of the result file.
  virtual void add_context(const std::string& key, const std::string& value) = 0;

  /// Records in the context why `what` ("gpu", "versus/ggml") has no rows. The reason also goes to
  /// stderr when the filter asks for one of `row_names` or, without any, selects `what`/ or
  /// names its last part.
  virtual void unavailable(const std::string& what, const std::string& reason,
                           const std::vector<std::string>& row_names = {}) = 0;

  /// Whether the filter selects a row of this name. Adding rows that it does not is harmless.
  [[nodiscard]] virtual bool selects(const std::string& row_name) const = 0;
};

/// A finished row.
struct Result {
  std::string name{};                ///< As in Row::name, without Google Benchmark's suffix.
  std::string failure{};             ///< Empty unless the row failed.
  std::vector<double> samples_ns{};  ///< Time an iteration, for each repetition that was timed.
  double median_ns = 0;
  Counters counters{};  ///< Medians: items_per_second, error, roofline, the workload's own, ...
  std::string label{};
};

/// The result of that name, or null if the row did not run or failed.
const Result* find_result(std::span<const Result> results, std::string_view name);

struct Group {
  std::string name{};  ///< Its rows' names start with this and a slash.
  bool core = false;   ///< Core groups are the ones that run when no filter is given.
  /// Selects the rows that qkern-compare measures besides those, when it is given no filter.
  std::string guarded_rows{};
  std::vector<Flag> flags{};
  std::function<void(Registry&)> add_rows{};
  /// Called after a run that had rows of this group, with the results of every group.
  std::function<void(std::span<const Result>, std::ostream&)> summarize{};
};

struct Registration {
  explicit Registration(Group group);
};

/// Core groups first, each kind in the order of registration.
const std::vector<Group>& registered_groups();

}  // namespace qkern::bench
