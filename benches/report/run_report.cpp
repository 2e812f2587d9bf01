#include "report/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

namespace qkern::compare {
namespace {

std::string format_rate(double per_second, const std::string& unit) {
  const char* prefix = " kMGT";
  for (; per_second >= 999.5 && prefix[1] != 0; ++prefix) per_second /= 1000;
  const std::string value =
      per_second < 0.1 ? fmt::format("{:.2g}", per_second) : bench::three_digits(per_second);
  return fmt::format("{} {}{}/s", value, std::string_view(prefix, *prefix == ' ' ? 0 : 1), unit);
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
  if (const auto tokens = row.counter("tokens_per_second")) return in(*tokens, "token");
  if (row.bytes_per_second) return in(*row.bytes_per_second, "B");
  return in(1e9 / row.time_ns, "call");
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
  const std::optional<double> low = row.counter("ratio_low");
  const std::optional<double> high = row.counter("ratio_high");
  if (low && high) return {low, fmt::format("{:.2f} to {:.2f}", *low, *high)};
  return row.counter("ratio") ? Cell{{}, "unknown"} : Cell{};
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
    {"Ratio", [](const Row& row) { return formatted(row.counter("ratio"), "{:.2f}x"); }},
    {"Interval", interval_cell},
    {"Roofline", [](const Row& row) { return formatted(row.counter("roofline"), "{:.0f}%", 100); }},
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
    const Cell cell = formatted(row.counter(counter), pattern, factor);
    if (cell.value) facts.push_back(cell.text);
  };
  add("tokens_per_second", "{:.1f} tokens/s");
  add("qkern_share", "{:.0f}% of the time in qkern", 100);
  add("perplexity", "perplexity {:.4g}");
  add("kl_divergence",
      "int8 activations alone, against f32 ones and the same weights: KL divergence {:.2g}");
  add("top1_agreement", "top-1 agreement {:.1f}%", 100);
  add("kl_from_reference", "against the reference: KL divergence {:.2g}");
  add("top1_with_reference", "top-1 agreement {:.1f}%", 100);
  return fmt::format("{}", fmt::join(facts, ", "));
}

std::vector<std::string> describe_context(const Run& run) {
  const Context& context = run.context;
  std::vector<std::string> machine;
  for (const char* key :
       {"model", "reference_model", "cpu_model", "isa", "compiler", "threads", "commit", "date"}) {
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

std::string describe_state(const Row& row) {
  if (row.measured()) return "";
  return (row.state == Row::State::failed ? "failed" : "skipped") +
         (row.message.empty() ? "" : ": " + row.message);
}

Tone tone_of(const Row& row) {
  return row.measured() ? Tone::plain : row.state == Row::State::failed ? Tone::bad : Tone::muted;
}

std::string format_change(double ratio) {
  return ratio < 100 ? fmt::format("{:+.1f}%", 100 * (ratio - 1)) : fmt::format("{:.3g}x", ratio);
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

}  // namespace qkern::compare
