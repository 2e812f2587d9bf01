#include "harness/recorder.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "harness/classic_locale.hpp"
#include "harness/reference_workload.hpp"
#include "support/quantile.hpp"

namespace qkern::bench {
namespace {

std::unique_ptr<benchmark::BenchmarkReporter> make_reporter(const std::string& format) {
  if (format == "json") return std::make_unique<benchmark::JSONReporter>();
  if (format == "console") {
    return std::make_unique<benchmark::ConsoleReporter>(benchmark::ConsoleReporter::OO_None);
  }
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  return std::unique_ptr<benchmark::BenchmarkReporter>(new benchmark::CSVReporter);  // NOLINT
#pragma GCC diagnostic pop
}

bool is_aggregate(const Run& run) {
  return run.run_type == Run::RT_Aggregate;
}

// Failures are kept, and so is a lone repetition, which has no aggregates to stand for it.
bool is_covered_by_aggregates(const std::vector<Run>& runs) {
  return runs.size() > 1 && !is_aggregate(runs.front()) &&
         std::ranges::all_of(runs, was_timed<Run>);
}

// JSON has no NaN or infinity, and the variation of a counter that is always 0 is NaN.
void drop_non_finite_values(Run& run) {
  std::erase_if(run.counters, [](const auto& entry) { return !std::isfinite(entry.second.value); });
  for (double* time : {&run.real_accumulated_time, &run.cpu_accumulated_time}) {
    if (!std::isfinite(*time)) *time = 0;
  }
}

Result result_of(const std::vector<Run>& repetitions) {
  benchmark::BenchmarkName name = repetitions.front().run_name;
  name.time_type.clear();
  Result result{.name = name.str(), .label = repetitions.front().report_label};
  std::map<std::string, std::vector<double>> counters;
  for (const Run& run : repetitions) {
    if (const auto failure = failure_of(run)) {
      return {.name = result.name, .failure = failure->empty() ? "failed" : *failure};
    }
    if (!was_timed(run)) continue;
    result.samples_ns.push_back(clock_ns(run));
    for (const auto& [key, counter] : run.counters) counters[key].push_back(counter.value);
  }
  if (result.samples_ns.empty()) return result;
  result.median_ns = quantile(result.samples_ns, 0.5);
  for (const auto& [key, values] : counters) result.counters[key] = quantile(values, 0.5);
  return result;
}

}  // namespace

Transcript::Transcript(const std::string& format, bool with_samples)
    : reporter_(make_reporter(format)), with_samples_(with_samples), csv_(format == "csv") {
  text_.imbue(std::locale::classic());
  reporter_->SetOutputStream(&text_);
  if (!csv_) reporter_->SetErrorStream(&text_);
}

void Transcript::begin(const benchmark::BenchmarkReporter::Context& context) {
  const ClassicLocale locale;
  reporter_->ReportContext(context);
}

void Transcript::add(const std::vector<Run>& runs) {
  const ClassicLocale locale;
  if (!with_samples_ && is_covered_by_aggregates(runs)) return;
  if (csv_) {
    held_.insert(held_.end(), runs.begin(), runs.end());
  } else {
    reporter_->ReportRuns(runs);
  }
}

std::string Transcript::finish() {
  const ClassicLocale locale;
  if (!held_.empty()) reporter_->ReportRuns(held_);
  reporter_->Finalize();
  return printable(text_.str());
}

Recorder::Recorder(Listeners listeners, const CommandLine& command_line)
    : listeners_(std::move(listeners)), show_samples_(command_line.show_samples) {}

bool Recorder::ReportContext(const Context& context) {
  if (std::exchange(started_, true)) return true;
  if (listeners_.display != nullptr) listeners_.display->ReportContext(context);
  for (Transcript* transcript : listeners_.transcripts) transcript->begin(context);
  if (!listeners_.transcripts.empty() || listeners_.log != nullptr)
    latest_reference_ns_ = time_reference_workload_ns();
  return true;
}

// Each benchmark reports all its repetitions in one call, and then their aggregates in another.
void Recorder::ReportRuns(const std::vector<Run>& runs) {
  if (runs.empty()) return;
  if (listeners_.display != nullptr && (show_samples_ || !is_covered_by_aggregates(runs))) {
    listeners_.display->ReportRuns(runs);
  }
  const bool is_saved = !listeners_.transcripts.empty() || listeners_.log != nullptr;
  const std::string row = runs.front().run_name.str();
  if (is_saved && std::exchange(last_row_, row) != row) {
    // Only a disturbance that lasts the whole row counts here; its slices show a passing one.
    const double before = std::exchange(latest_reference_ns_, time_reference_workload_ns());
    reference_ns_ = std::min(before, latest_reference_ns_);
  }

  std::vector<Run> recorded = runs;
  for (Run& run : recorded) {
    drop_non_finite_values(run);
    run.family_index += first_family_;
    next_family_ = std::max(next_family_, run.family_index + 1);
    const bool is_spread = run.aggregate_name == "stddev" || run.aggregate_name == "cv";
    if (is_saved && was_timed(run)) run.counters["reference_ns"] = is_spread ? 0 : reference_ns_;
  }
  for (Transcript* transcript : listeners_.transcripts) transcript->add(recorded);
  if (!is_aggregate(recorded.front())) finish_row(recorded);
}

void Recorder::Finalize() {
  first_family_ = next_family_;
  next_to_show_ = next_family_;
  show_finished_rows();
}

void Recorder::finish_row(const std::vector<Run>& repetitions) {
  unshown_.emplace(repetitions.front().family_index, result_of(repetitions));
  show_finished_rows();
  if (listeners_.log != nullptr) listeners_.log->repetitions(repetitions);
  listeners_.runner->finish(repetitions.front().run_name.str());
}

// Rows that are timed in alternation finish in any order, so each waits for those before it.
void Recorder::show_finished_rows() {
  while (!unshown_.empty() && unshown_.begin()->first <= next_to_show_) {
    auto row = unshown_.extract(unshown_.begin());
    next_to_show_ = std::max(next_to_show_, row.key() + 1);
    results_.push_back(std::move(row.mapped()));
    if (listeners_.table != nullptr) listeners_.table->print(results_.back());
  }
}

}  // namespace qkern::bench
