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

std::optional<double> nanoseconds_of(const std::optional<Row>& row) {
  return row && row->measured() ? std::optional(row->time_ns) : std::nullopt;
}

constexpr const char* kWhyPairsDiffer =
    "{} comes from pairs of readings taken back to back, so the machine's drift cancels. Each time "
    "is a median of its own, which keeps the drift: the two times may give another ratio, and "
    "the paired one is the better.";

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
  if (comparison.method.find("alternating") != std::string::npos) {
    lines.push_back(fmt::format(kWhyPairsDiffer, "A change"));
  }
  return lines;
}

std::string format_rate(double per_second, const std::string& unit) {
  return format_scaled(per_second, {"", "k", "M", "G", "T"}) + unit + "/s";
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
    return Throughput{rate, format_rate(rate, unit), grouped ? unit + group : unit};
  };
  if (row.items_per_second) return in(*row.items_per_second, "op");
  if (const auto tokens = counter_of(row, "tokens_per_second")) return in(*tokens, "token");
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

// A figure of a run's row, if the row has it.
struct Cell {
  std::optional<double> value{};
  std::string text = "-";
};

Cell formatted(std::optional<double> value, const char* pattern, double factor = 1) {
  return value ? Cell{value, fmt::format(fmt::runtime(pattern), factor * *value)} : Cell{};
}

Cell interval_cell(const Row& row) {
  const std::optional<double> low = counter_of(row, "ratio_low");
  const std::optional<double> high = counter_of(row, "ratio_high");
  if (low && high) return {low, fmt::format("{:.2f} to {:.2f}", *low, *high)};
  return counter_of(row, "ratio") ? Cell{{}, "unknown"} : Cell{};
}

Cell bandwidth_cell(const Row& row) {
  // Without operations, the bytes are the throughput.
  if (!row.bytes_per_second || !row.items_per_second) return {};
  return {row.bytes_per_second, format_rate(*row.bytes_per_second, "B")};
}

struct RunColumn {
  const char* title;
  Cell (*cell)(const Row&);
  bool always = false;  // even if no row has the figure
};

constexpr std::array<RunColumn, 9> kRunColumns{{
    {"Time",
     [](const Row& row) {
       return Cell{row.time_ns, format_time(row.time_ns)};
     },
     true},
    {"Spread", [](const Row& row) { return formatted(row.percentile_spread, "{:.1f}%", 100); },
     true},
    {"Samples",
     [](const Row& row) { return formatted(static_cast<double>(row.samples), "{:.0f}"); }, true},
    {"Error",
     [](const Row& row) { return formatted(row.error, row.error == 0.0 ? "exact" : "{:.1e}"); },
     true},
    {"Ratio", [](const Row& row) { return formatted(counter_of(row, "ratio"), "{:.2f}x"); }},
    {"Interval", interval_cell},
    {"Roofline",
     [](const Row& row) { return formatted(counter_of(row, "roofline"), "{:.0f}%", 100); }},
    {"Bandwidth", bandwidth_cell},
    {"Throughput",
     [](const Row& row) {
       const Throughput throughput = throughput_of(row);
       return Cell{throughput.per_second, throughput.text};
     },
     true},
}};

// The figures of a whole model, which too few rows have to be worth columns.
std::string describe_model(const Row& row) {
  std::vector<std::string> facts;
  const auto add = [&](const char* counter, const char* pattern, double factor = 1) {
    const Cell cell = formatted(counter_of(row, counter), pattern, factor);
    if (cell.value) facts.push_back(cell.text);
  };
  add("tokens_per_second", "{:.1f} tokens/s");
  add("qkern_share", "{:.0f}% of the time in qkern", 100);
  add("perplexity", "perplexity {:.4g}");
  add("kl_divergence", "against f32 activations: KL divergence {:.2g}");
  add("top1_agreement", "top-1 agreement {:.1f}%", 100);
  return fmt::format("{}", fmt::join(facts, ", "));
}

std::vector<std::string> describe_context(const Run& run) {
  const Context& context = run.context;
  std::vector<std::string> machine;
  for (const char* key : {"model", "cpu_model", "isa", "compiler", "threads", "commit", "date"}) {
    const std::string value = value_of(context, key);
    if (!value.empty()) machine.push_back(fmt::format("{}: {}", key, value));
  }
  std::vector<std::string> peers;
  const bool raced =
      std::ranges::any_of(run.rows, [](const Row& row) { return row.name.starts_with("versus/"); });
  for (const auto& [key, value] : context) {
    if (raced && key.starts_with("versus/")) peers.push_back(fmt::format("{}: {}", key, value));
  }
  std::vector<std::string> notes;
  for (const auto& facts : {machine, peers}) {
    if (!facts.empty()) notes.push_back(fmt::format("{}", fmt::join(facts, "; ")));
  }
  return notes;
}

}  // namespace

std::optional<double> counter_of(const Row& row, const std::string& name) {
  const auto found = row.counters.find(name);
  return found == row.counters.end() ? std::nullopt : std::optional(found->second);
}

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

Report make_report(const Run& run) {
  Report report{
      .title = run.source,
      .notes = describe_context(run),
      .columns = {{"Benchmark"}},
      .plot_legend = "Bars show throughput, relative to the highest in the same group and unit.",
      .run = run};
  if (!run.finished) report.notes.insert(report.notes.begin(), unfinished_note(run));

  std::vector<RunColumn> columns;
  for (const RunColumn& column : kRunColumns) {
    const auto has_figure = [&](const Row& row) {
      return row.measured() && column.cell(row).value;
    };
    if (!column.always && std::ranges::none_of(run.rows, has_figure)) continue;
    columns.push_back(column);
    report.columns.push_back({column.title, true});
  }

  std::map<std::string, double> highest;
  std::map<Row::State, std::size_t> counts;
  for (const Row& row : run.rows) {
    ++counts[row.state];
    if (!row.measured()) continue;
    const Throughput throughput = throughput_of(row);
    highest[throughput.scale] = std::max(highest[throughput.scale], throughput.per_second);
  }
  for (const Row& row : run.rows) {
    Report::Line line{.cells = {row.name},
                      .tone = tone_of(row),
                      .note = row.measured() ? describe_model(row) : describe_state(row),
                      .values = {std::nullopt}};
    for (const RunColumn& column : columns) {
      const Cell cell = row.measured() ? column.cell(row) : Cell{};
      line.cells.push_back(cell.text);
      line.values.push_back(cell.value);
    }
    if (row.measured()) {
      const Throughput throughput = throughput_of(row);
      line.plot = Bar{throughput.per_second / highest[throughput.scale]};
    }
    report.lines.push_back(line);
  }
  report.summary = {fmt::format("{} measured, {} failed, {} skipped.", counts[Row::State::measured],
                                counts[Row::State::failed], counts[Row::State::skipped])};
  if (std::ranges::any_of(run.rows,
                          [](const Row& row) { return row.counters.contains("ratio"); })) {
    report.summary.emplace_back(
        "Ratio is the row's time over qkern's, with its 95% interval: above 1, qkern is faster.");
    report.summary.push_back(fmt::format(kWhyPairsDiffer, "It"));
  }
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
    if (times.empty()) continue;
    report.lines.back().values = {{}, times.front(), times.back()};
    if (times.size() > 1) report.lines.back().values.emplace_back(times.back() / times.front());
  }
  return report;
}

}  // namespace qkern::compare
