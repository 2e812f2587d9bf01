#include "compare/reports.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

namespace qkern::compare {
namespace {

std::string time_of(const std::optional<Row>& row) {
  return row && row->measured() ? format_time(row->time_ns) : "-";
}

std::optional<double> nanoseconds_of(const std::optional<Row>& row) {
  return row && row->measured() ? std::optional(row->time_ns) : std::nullopt;
}

std::string format_interval(const Ratio& ratio) {
  if (!std::isfinite(ratio.high)) return "unknown";
  return format_change(ratio.low) + " to " + format_change(ratio.high);
}

Tone tone_for(Verdict verdict) {
  switch (verdict) {
    case Verdict::failed:
    case Verdict::slower:
      return Tone::bad;
    case Verdict::inconclusive:
      return Tone::doubtful;
    case Verdict::faster:
      return Tone::good;
    case Verdict::same:
      return Tone::plain;
    default:
      return Tone::muted;
  }
}

std::vector<std::string> summary_lines(const Comparison& comparison) {
  const Summary summary = summarize(comparison);
  std::vector<std::string> counts;
  for (std::size_t i = 0; i < summary.counts.size(); ++i) {
    if (summary.counts[i] > 0)
      counts.push_back(fmt::format("{} {}", summary.counts[i], kVerdictNames[i]));
  }
  std::vector<std::string> lines{fmt::format("{}. Threshold {:g}%; {}.", fmt::join(counts, ", "),
                                             100 * comparison.threshold, comparison.method)};
  if (summary.geometric_mean) {
    lines.push_back(fmt::format("Geometric mean over {} matched row{}: {}.", summary.matched,
                                summary.matched == 1 ? "" : "s",
                                format_change(*summary.geometric_mean)));
  }
  if (summary.detectable_change) {
    lines.push_back(
        fmt::format("Smallest change this run could have seen in a typical row: {:.1f}%.",
                    100 * *summary.detectable_change));
  }
  if (comparison.method.find("alternating") != std::string::npos) {
    lines.push_back(fmt::format(kWhyPairsDiffer, "A change"));
  }
  lines.push_back(summary.passed() ? "PASSED"
                                   : fmt::format("FAILED: {}.", fmt::join(summary.failures, ", ")));
  return lines;
}

}  // namespace

Report make_report(const Comparison& comparison) {
  Report report{
      .title = comparison.old_side.label + " (old) against " + comparison.new_side.label + " (new)",
      .notes = comparison.notes,
      .summary = summary_lines(comparison),
      .columns = {{"Benchmark"},
                  {"Old", true},
                  {"New", true},
                  {"Change", true},
                  {"Interval", true},
                  {"Verdict"}},
      .plot_legend = fmt::format(
          "Change in time, with intervals that hold together at {:g}% confidence. The grey band is "
          "the threshold; an arrow runs off the scale.",
          100 * (1 - kFamilyAlpha)),
      .threshold = comparison.threshold};
  for (const ComparedRow& row : comparison.rows) {
    report.lines.push_back(
        {{row.name, time_of(row.old_row), time_of(row.new_row),
          row.ratio ? format_change(row.ratio->value) : "-",
          row.ratio ? format_interval(*row.ratio) : "-", std::string(name_of(row.verdict))},
         row.error_grew ? Tone::bad : tone_for(row.verdict),
         row.ratio ? Plot(*row.ratio) : Plot(),
         row.note,
         {{},
          nanoseconds_of(row.old_row),
          nanoseconds_of(row.new_row),
          row.ratio ? std::optional(row.ratio->value) : std::nullopt,
          row.ratio ? std::optional(row.ratio->low) : std::nullopt},
         std::string(name_of(row.verdict))});
  }
  return report;
}

Report make_report(const History& history) {
  Report report{
      .title = history.label + " over commits",
      .notes = history.notes,
      .summary = {fmt::format("Commits, {}: {}.",
                              history.is_dated ? "oldest first"
                                               : "in no known order, as some runs have no date",
                              fmt::join(history.commits, ", ")),
                  "These changes include the machine's drift. Confirm one with --commits."},
      .columns = {{"Benchmark"}, {"First", true}, {"Last", true}, {"Change", true}},
      .plot_legend = "Time at each commit, from zero. A gap is a missing or failed row.",
      .commits = history.commits};
  for (const History::Benchmark& benchmark : history.benchmarks) {
    Trend trend;
    std::vector<double> times;
    for (const std::optional<Row>& row : benchmark.rows) {
      trend.emplace_back();
      if (row && row->measured()) trend.back() = times.emplace_back(row->time_ns);
    }
    const std::optional<Row>& last = benchmark.rows.back();
    report.lines.push_back(
        {{benchmark.name, times.empty() ? "-" : format_time(times.front()),
          times.empty() ? "-" : format_time(times.back()),
          times.size() < 2 || !history.is_dated ? "-"
                                                : format_change(times.back() / times.front())},
         last ? tone_of(*last) : Tone::muted,
         trend,
         last ? describe_state(*last) : "not in the last commit"});
    if (times.empty()) continue;
    report.lines.back().values = {{}, times.front(), times.back()};
    if (times.size() > 1 && history.is_dated)
      report.lines.back().values.emplace_back(times.back() / times.front());
  }
  return report;
}

}  // namespace qkern::compare
