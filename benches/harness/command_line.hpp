// Splits the command line between the harness, the groups and Google Benchmark.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace qkern::bench {

/// How long and how often each row is timed, where the user does not say.
struct Pace {
  double seconds = 0;
  int repetitions = 1;
  bool interleaved = false;
};

struct CommandLine {
  std::string program;
  std::string filter;        ///< The user's, or one that a group's flag implies; may be empty.
  std::string format;        ///< Of standard output: console, json or csv.
  std::string out;           ///< --benchmark_out
  std::string out_format;    ///< --benchmark_out_format
  std::string results_dir;   ///< --results-dir
  std::string samples;       ///< --samples
  bool counters = false;     ///< --counters
  bool list = false;         ///< --benchmark_list_tests
  bool save_samples = true;  ///< False with --benchmark_report_aggregates_only.
  bool show_samples = true;  ///< False with that or --benchmark_display_aggregates_only.
  std::optional<int> repetitions;
  std::map<std::string, std::string> context;  ///< --benchmark_context
  std::vector<std::string> passed_on;          ///< Left for Google Benchmark.
  std::function<int()> command;                ///< Runs in place of the benchmarks, as --help does.
};

/// Also applies the groups' flags. Throws UsageError.
CommandLine parse_command_line(int argc, char** argv);

/// Hands Google Benchmark its flags, with `pace` for those left out. Throws UsageError.
void configure_google_benchmark(const CommandLine& command_line, const std::optional<Pace>& pace);

}  // namespace qkern::bench
