#include "compare/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <initializer_list>
#include <map>

namespace qkern::compare {
namespace {

// Scales by thousands through `units` and keeps three digits.
std::string format_scaled(double value, std::initializer_list<std::string_view> units) {
  const auto* unit = units.begin();
  for (; value >= 999.5 && unit + 1 != units.end(); ++unit) value /= 1000;
  if (value < 0.1) return fmt::format("{:.2g} {}", value, *unit);
  return fmt::format("{:.{}f} {}", value, value < 9.995 ? 2 : value < 99.95 ? 1 : 0, *unit);
}

std::string time_of(const std::optional<Row>& row) {
  return row && row->measured() ? format_time(row->time_ns) : "-";
}

std::string format_interval(const Ratio& ratio) {
  if (!std::isfinite(ratio.high)) return "unknown";
  return format_change(ratio.low) + " to " + format_change(ratio.high);
}

Tone tone_of(Verdict verdict) {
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
  if (summary.errors_grown > 0) {
    lines.push_back(fmt::format("Rows whose numerical error grew: {}.", summary.errors_grown));
  }
  return lines;
}

struct Throughput {
  double per_second;
  std::string text;
  std::string scale;  // rows with the same scale can share an axis
};

Throughput throughput_of(const Row& row) {
  const std::string group = row.name.substr(0, row.name.find('/'));
  const bool grouped = group != row.name;
  const auto in = [&](double rate, const std::string& unit) {
    return Throughput{rate, format_scaled(rate, {"", "k", "M", "G", "T"}) + unit + "/s",
                      grouped ? unit + group : unit};
  };
  if (row.items_per_second) return in(*row.items_per_second, "item");
  if (row.bytes_per_second) return in(*row.bytes_per_second, "B");
  return in(1e9 / row.time_ns, "call");
}

std::string describe_state(const Row& row) {
  if (row.measured()) return "";
  return (row.state == Row::State::failed ? "failed" : "skipped") +
         (row.message.empty() ? "" : ": " + row.message);
}

Tone tone_of(const Row& row) {
  return row.measured() ? Tone::plain : row.state == Row::State::failed ? Tone::bad : Tone::muted;
}

}  // namespace

std::string format_time(double nanoseconds) {
  return format_scaled(nanoseconds, {"ns", "us", "ms", "s"});
}

std::string format_change(double ratio) {
  return ratio < 100 ? fmt::format("{:+.1f}%", 100 * (ratio - 1)) : fmt::format("{:.3g}x", ratio);
}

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
         row.error_grew && row.verdict != Verdict::slower ? Tone::doubtful : tone_of(row.verdict),
         row.ratio ? Plot(*row.ratio) : Plot(),
         row.note});
  }
  return report;
}

Report make_report(const Run& run) {
  Report report{.title = run.source,
                .columns = {{"Benchmark"},
                            {"Time", true},
                            {"Spread", true},
                            {"Samples", true},
                            {"Error", true},
                            {"Throughput", true}},
                .plot_legend = "Throughput, relative to the highest in the same group and unit."};
  if (!run.finished) report.notes.push_back(unfinished_note(run));
  std::vector<std::string> facts;
  for (const char* key : {"cpu_model", "isa", "compiler", "threads", "commit", "date"}) {
    const std::string value = value_of(run.context, key);
    if (!value.empty()) facts.push_back(fmt::format("{}: {}", key, value));
  }
  if (!facts.empty()) report.notes.push_back(fmt::format("{}", fmt::join(facts, "; ")));

  std::map<std::string, double> highest;
  std::map<Row::State, std::size_t> counts;
  for (const Row& row : run.rows) {
    ++counts[row.state];
    if (!row.measured()) continue;
    const Throughput throughput = throughput_of(row);
    highest[throughput.scale] = std::max(highest[throughput.scale], throughput.per_second);
  }
  for (const Row& row : run.rows) {
    if (!row.measured()) {
      report.lines.push_back(
          {{row.name, "-", "-", "-", "-", "-"}, tone_of(row), {}, describe_state(row)});
      continue;
    }
    const Throughput throughput = throughput_of(row);
    report.lines.push_back({{row.name, format_time(row.time_ns),
                             row.samples > 1 ? fmt::format("{:.1f}%", 100 * row.spread) : "-",
                             std::to_string(row.samples),
                             row.error ? fmt::format("{:.2g}", *row.error) : "-", throughput.text},
                            Tone::plain,
                            Bar{throughput.per_second / highest[throughput.scale]}});
  }
  report.summary = {fmt::format("{} measured, {} failed, {} skipped.", counts[Row::State::measured],
                                counts[Row::State::failed], counts[Row::State::skipped])};
  return report;
}

Report make_report(const History& history) {
  Report report{
      .title = history.label + " over commits",
      .notes = history.notes,
      .summary = {fmt::format("Commits, oldest first: {}.", fmt::join(history.commits, ", ")),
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
    report.lines.push_back({{benchmark.name, times.empty() ? "-" : format_time(times.front()),
                             times.empty() ? "-" : format_time(times.back()),
                             times.size() < 2 ? "-" : format_change(times.back() / times.front())},
                            last ? tone_of(*last) : Tone::muted,
                            trend,
                            last ? describe_state(*last) : "not in the last commit"});
  }
  return report;
}

}  // namespace qkern::compare
