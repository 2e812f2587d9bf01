// One launch of a benchmark program, whichever file format it came in.
#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace qkern::compare {

// Bad usage or unusable input: exit status 2.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
  InputError(const std::string& source, const std::string& cause)
      : std::runtime_error(source + ": " + cause) {}
};

// `of_rates` is the time that a row's rates were computed from, and real time if it has none.
enum class TimeKind { real, cpu, of_rates };

struct Row {
  enum class State { measured, skipped, failed };

  std::string name;
  State state = State::measured;
  std::string message;  // why it was skipped or failed
  double time_ns = 0;   // the median of the samples
  double spread = 0;    // their standard deviation over time_ns
  // Half of their 10th to 90th percentile, over time_ns. Aggregates alone do not give it.
  std::optional<double> percentile_spread;
  std::size_t samples = 0;
  double threads = 1;      // that Google Benchmark itself started, if time_ns is a real time
  double timed_ns = 0;     // all iterations of all samples together, at most
  bool ambiguous = false;  // skipped because several benchmarks have its name
  std::optional<double> cpu_ns;
  std::optional<double> error;
  std::optional<double> reference_ns;
  std::optional<double> items_per_second;
  std::optional<double> bytes_per_second;
  std::map<std::string, double> counters;  // any others

  bool measured() const { return state == State::measured; }
  std::optional<double> counter(const std::string& key) const;
};

Row ambiguous_row(const std::string& name);

using Context = std::map<std::string, std::string>;

struct Run {
  std::string source;
  Context context;
  std::vector<Row> rows;
  bool finished = true;  // false for the sample records of a killed run
  bool is_samples = false;
};

// Google Benchmark's JSON or qkern-bench's sample records. `source` names the text in errors.
Run parse_run(std::string bytes, const std::string& source, TimeKind time = TimeKind::real);

// A file, every .json and .jsonl file in a folder in the order of their names, or else Criterion's
// folder, which is one run. A launch that was saved twice counts once.
std::vector<Run> read_runs(const std::filesystem::path& path, TimeKind time = TimeKind::real);

// Each benchmark's rows across several runs, which it points into.
struct Series {
  std::string name;
  std::vector<const Row*> rows;
};
std::vector<Series> group_by_name(const std::vector<Run>& runs);

// One row for several launches: failed if any failed, else the medians. Its samples are the
// launches, unless there is only one.
Row merge(const std::vector<const Row*>& rows);

// Whether the name says that the row is timed by the wall or by the benchmark itself.
bool has_own_clock(const std::string& name);

// Google Benchmark divided a row's real time by its threads until release 1.9. This is what makes
// a time from `own` comparable with one from `other`.
double thread_factor(const Row& row, const Context& own, const Context& other);

std::string unfinished_note(const Run& run);

std::string value_of(const Context& context, const std::string& key);  // empty if absent

}  // namespace qkern::compare
