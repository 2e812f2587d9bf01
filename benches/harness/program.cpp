#include "harness/program.hpp"

#include <algorithm>
#include <exception>
#include <filesystem>
#include <iostream>
#include <memory>
#include <optional>
#include <sstream>

#include "harness/catalog.hpp"
#include "harness/classic_locale.hpp"
#include "harness/host.hpp"
#include "harness/recorder.hpp"
#include "harness/resident.hpp"
#include "support/descriptors.hpp"
#include "support/progress.hpp"
#include "support/result_file.hpp"
#include "support/text.hpp"

namespace qkern::bench {
namespace {

using Context = std::map<std::string, std::string>;

constexpr Pace kUsualPace{.seconds = 0.25};
constexpr Pace kSamplingPace{.seconds = 0.02, .repetitions = 20};
constexpr Pace kContestPace{.seconds = 0.04, .repetitions = 7, .interleaved = true};

// A suite of plain Google Benchmark functions keeps that library's pace and table.
bool has_groups() {
  return !registered_groups().empty();
}

std::string filter_of(const CommandLine& command_line) {
  if (!command_line.filter.empty()) return command_line.filter;
  // People list in order to see what there is; qkern-compare, to see what would run.
  if (command_line.list && !resident_requested()) return ".";
  std::string core;
  for (const Group& group : registered_groups()) {
    if (group.core) core += (core.empty() ? "" : "|") + group.name;
  }
  if (core.empty()) return ".";
  std::string filter = "^(" + core + ")/";
  for (const Group& group : registered_groups()) {
    if (resident_requested() && !group.guarded_rows.empty()) filter += '|' + group.guarded_rows;
  }
  return filter;
}

// Runs nothing; under --benchmark_list_tests, prints the names.
std::size_t count_registered(const std::string& filter) {
  struct Refusal : benchmark::BenchmarkReporter {
    bool ReportContext(const Context& /*context*/) override { return false; }
    void ReportRuns(const std::vector<Run>& /*runs*/) override {}
  } refusal;
  std::ostringstream complaints;
  refusal.SetErrorStream(&complaints);
  return benchmark::RunSpecifiedBenchmarks(&refusal, filter);
}

Context publish_context(const Catalog& catalog, const CommandLine& command_line) {
  Context context = catalog.context();
  context.emplace("cpu_model", cpu_model());
  for (const auto& [key, value] : command_line.context) context[key] = value;
  for (const auto& [key, value] : context) benchmark::AddCustomContext(key, value);
  return context;
}

int serve(const Catalog& catalog, const CommandLine& command_line) {
  publish_context(catalog, command_line);
  Runner runner({.floors = false});  // Launches are many and short: no time for ceilings.
  for (const Row& row : catalog.rows()) runner.enroll(row);
  const ClassicLocale locale;  // Requests and replies hold numbers.
  return serve_resident();
}

void require_writable_outputs(const CommandLine& command_line) {
  namespace fs = std::filesystem;
  if (!command_line.results_dir.empty()) require_writable_folder(command_line.results_dir);
  if (command_line.out.empty()) return;
  require_replaceable(command_line.out);
  require_no_input(path_for_failed_run(command_line.out));
  if (!command_line.samples.empty() && !descriptor_behind(command_line.samples) &&
      fs::weakly_canonical(fs::absolute(command_line.samples)) ==
          fs::weakly_canonical(fs::absolute(command_line.out))) {
    throw UsageError("--samples and --benchmark_out both name '" + command_line.out + "'");
  }
}

void open_counters(std::optional<PerfCounters>& counters, Catalog& catalog) {
  try {
    counters.emplace();
  } catch (const std::runtime_error& reason) {
    std::cerr << "performance counters are unavailable: " << reason.what() << '\n';
    catalog.add_context("unavailable/counters", reason.what());
  }
}

// The rows outside any contest run together, and then each contest by itself.
void time_rows(const std::vector<Row>& rows, const CommandLine& command_line, Runner& runner,
               Recorder& recorder) {
  std::vector<std::string> contests{""};
  for (const Row& row : rows) {
    if (std::ranges::count(contests, row.contest) == 0) contests.push_back(row.contest);
  }
  for (const std::string& contest : contests) {
    if (std::ranges::count(rows, contest, &Row::contest) == 0) continue;
    if (!contest.empty()) configure_google_benchmark(command_line, kContestPace);
    benchmark::ClearRegisteredBenchmarks();
    for (const Row& row : rows) {
      if (row.contest == contest) runner.enroll(row);
    }
    benchmark::RunSpecifiedBenchmarks(&recorder, ".");
  }
}

void print_summaries(const std::vector<Result>& results, std::ostream& out) {
  for (const Group& group : registered_groups()) {
    const auto is_own = [&](const Result& row) { return row.name.starts_with(group.name + '/'); };
    if (group.summarize && std::ranges::any_of(results, is_own)) group.summarize(results, out);
  }
}

std::string file_stem(const Context& context) {
  std::string stem = context.contains("commit") ? context.at("commit") : "run";
  std::ranges::replace(stem, '/', '-');
  return stem;
}

void save_report(const std::filesystem::path& asked, const std::string& report, bool failed) {
  const std::filesystem::path path = failed ? path_for_failed_run(asked) : asked;
  replace_file(path, report);
  if (path != asked) {
    std::cerr << escape_controls("kept \"" + asked.string() + "\"; the failed run is \"" +
                                 path.string() + '"')
              << '\n';
  }
}

// Google Benchmark used to lend out its console reporter, and now gives it away.
template <class Pointer>
std::shared_ptr<benchmark::BenchmarkReporter> share_reporter(Pointer reporter) {
  if constexpr (std::is_pointer_v<Pointer>) {
    return {reporter, [](Pointer /*lent*/) {}};
  } else {
    return reporter;
  }
}

// The screen and the files that a run ends up in.
class Reports {
 public:
  Reports(const CommandLine& command_line, const Catalog& catalog, const Context& context)
      : command_line_(command_line), stem_(file_stem(context)) {
    if (command_line.format != "console") {
      screen_.emplace(command_line.format, command_line.show_samples);
    } else if (has_groups()) {
      table_.emplace(std::cout, catalog.rows()).print_heading(context);
    } else {
      display_ = share_reporter(benchmark::CreateDefaultDisplayReporter());
    }
    if (!command_line.out.empty()) out_.emplace(command_line.out_format, command_line.save_samples);
    if (!command_line.results_dir.empty()) kept_.emplace("json", command_line.save_samples);
  }

  Recorder::Listeners listeners() {
    Recorder::Listeners listeners{.table = table_ ? &*table_ : nullptr, .display = display_.get()};
    for (std::optional<Transcript>* transcript : {&screen_, &out_, &kept_}) {
      if (*transcript) listeners.transcripts.push_back(&**transcript);
    }
    return listeners;
  }

  /// Standard output, unless a program is reading that.
  std::ostream& remarks() { return screen_ ? std::cerr : std::cout; }

  void finish(bool failed) {
    if (screen_) std::cout << screen_->finish();
    // The two may lie on different disks, so a failure of one must not lose the other.
    std::exception_ptr failure;
    try {
      if (kept_) {
        const auto path = save_under_new_name(command_line_.results_dir, stem_, kept_->finish());
        remarks() << "\nSaved " << escape_controls(path.string()) << '\n';
      }
    } catch (const UsageError&) {
      failure = std::current_exception();
    }
    if (out_) save_report(command_line_.out, out_->finish(), failed);
    if (failure) std::rethrow_exception(failure);
  }

 private:
  const CommandLine& command_line_;
  std::string stem_;
  std::optional<RowTable> table_;
  std::shared_ptr<benchmark::BenchmarkReporter> display_;
  std::optional<Transcript> screen_;
  std::optional<Transcript> out_;
  std::optional<Transcript> kept_;
};

// `plain_filter` is empty unless it selects benchmarks registered straight with Google Benchmark.
int measure(Catalog& catalog, const std::string& plain_filter, const CommandLine& command_line) {
  require_writable_outputs(command_line);
  std::optional<SampleLog> log;
  if (!command_line.samples.empty()) log.emplace(command_line.samples);
  std::optional<PerfCounters> counters;
  if (command_line.counters) open_counters(counters, catalog);
  const Context context = publish_context(catalog, command_line);
  if (log) log->run_start(context);

  Reports reports(command_line, catalog, context);
  Runner runner({.counters = counters ? &*counters : nullptr, .log = log ? &*log : nullptr});
  Recorder::Listeners listeners = reports.listeners();
  listeners.log = log ? &*log : nullptr;
  listeners.runner = &runner;
  Recorder recorder(listeners, command_line);
  if (!plain_filter.empty()) benchmark::RunSpecifiedBenchmarks(&recorder, plain_filter);
  time_rows(catalog.rows(), command_line, runner, recorder);

  std::size_t failed = 0;
  for (const Result& result : recorder.results()) {
    if (result.failure.empty()) continue;
    ++failed;
    std::cerr << printable(result.name + " failed: " + result.failure) << '\n';
  }
  clear_progress();
  print_summaries(recorder.results(), reports.remarks());
  const bool timed_nothing = std::ranges::all_of(
      recorder.results(), [](const Result& result) { return result.samples_ns.empty(); });
  reports.finish(failed > 0 || timed_nothing);
  if (log) log->run_end(recorder.results().size(), failed);
  if (failed == 0 && timed_nothing) throw UsageError("nothing was timed: every row was skipped");
  return failed > 0 ? 1 : 0;
}

}  // namespace

int run_benchmarks(const CommandLine& command_line) {
  std::optional<Pace> pace;
  if (has_groups()) pace = kUsualPace;
  if (!command_line.samples.empty()) pace = kSamplingPace;
  configure_google_benchmark(command_line, pace);

  const std::string filter = filter_of(command_line);
  Catalog catalog(filter);
  if (resident_requested() && !command_line.list) return serve(catalog, command_line);

  const bool has_plain_rows = count_registered(allowing_clock_suffixes(filter)) > 0;
  if (!has_plain_rows && catalog.rows().empty()) {
    throw UsageError("no benchmark matches the filter '" + filter +
                     "'; --benchmark_list_tests shows the names");
  }
  if (!command_line.list)
    return measure(catalog, has_plain_rows ? allowing_clock_suffixes(filter) : "", command_line);
  for (const Row& row : catalog.rows()) std::cout << reported_name(row) << '\n';
  return 0;
}

}  // namespace qkern::bench
