// Strict JSON for scripts. A value that is unknown or not finite is null.
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "compare/reports.hpp"

namespace qkern::compare {
namespace {

using OrderedJson = nlohmann::ordered_json;

constexpr int kReportVersion = 1;

OrderedJson or_null(const std::optional<double>& value) {
  return value ? OrderedJson(*value) : OrderedJson();
}

OrderedJson measured_time_of(const std::optional<Row>& row) {
  return row && row->measured() ? OrderedJson(row->time_ns) : OrderedJson();
}

OrderedJson samples_of(const std::optional<Row>& row) {
  return row && row->measured() ? row->samples : 0;
}

OrderedJson error_of(const std::optional<Row>& row) {
  return row ? or_null(row->error) : OrderedJson();
}

OrderedJson state_of(const std::optional<Row>& row) {
  constexpr std::array kStates{"measured", "skipped", "failed"};
  return row ? kStates[static_cast<std::size_t>(row->state)] : "absent";
}

OrderedJson describe(const Side& side) {
  return {{"label", side.label}, {"context", side.context}};
}

OrderedJson describe(const Summary& summary) {
  OrderedJson json{{"passed", summary.passed()},
                   {"matched", summary.matched},
                   {"geometric_mean", or_null(summary.geometric_mean)},
                   {"detectable_change", or_null(summary.detectable_change)},
                   {"errors_grown", summary.errors_grown},
                   {"blind", summary.blind}};
  for (std::size_t i = 0; i < summary.counts.size(); ++i) {
    json[std::string(kVerdictNames[i])] = summary.counts[i];
  }
  return json;
}

OrderedJson describe(const ComparedRow& row) {
  const bool bounded = row.ratio && std::isfinite(row.ratio->high);
  return {{"name", row.name},
          {"verdict", name_of(row.verdict)},
          {"ratio", row.ratio ? OrderedJson(row.ratio->value) : OrderedJson()},
          {"ci_low", bounded ? OrderedJson(row.ratio->low) : OrderedJson()},
          {"ci_high", bounded ? OrderedJson(row.ratio->high) : OrderedJson()},
          {"old_ns", measured_time_of(row.old_row)},
          {"new_ns", measured_time_of(row.new_row)},
          {"old_samples", samples_of(row.old_row)},
          {"new_samples", samples_of(row.new_row)},
          {"drift", or_null(row.drift)},
          {"old_error", error_of(row.old_row)},
          {"new_error", error_of(row.new_row)},
          {"error_grew", row.error_grew},
          {"blind", row.blind},
          {"note", row.note}};
}

std::string finish(const char* kind, OrderedJson report, OrderedJson benchmarks) {
  report["kind"] = kind;
  report["version"] = kReportVersion;
  report["benchmarks"] = std::move(benchmarks);
  return report.dump(2, ' ', false, OrderedJson::error_handler_t::replace) + "\n";
}

}  // namespace

std::string render_json(const Comparison& comparison) {
  OrderedJson benchmarks = OrderedJson::array();
  for (const ComparedRow& row : comparison.rows) benchmarks.push_back(describe(row));
  return finish("comparison",
                {{"old", describe(comparison.old_side)},
                 {"new", describe(comparison.new_side)},
                 {"method", comparison.method},
                 {"threshold", comparison.threshold},
                 {"confidence", 1 - kFamilyAlpha},
                 {"notes", comparison.notes},
                 {"summary", describe(summarize(comparison))}},
                std::move(benchmarks));
}

std::string render_json(const Run& run) {
  OrderedJson benchmarks = OrderedJson::array();
  for (const Row& row : run.rows) {
    benchmarks.push_back({{"name", row.name},
                          {"state", state_of(row)},
                          {"time_ns", measured_time_of(row)},
                          {"samples", samples_of(row)},
                          {"spread", row.samples > 1 ? OrderedJson(row.spread) : OrderedJson()},
                          {"items_per_second", or_null(row.items_per_second)},
                          {"bytes_per_second", or_null(row.bytes_per_second)},
                          {"error", or_null(row.error)},
                          {"note", row.message}});
  }
  return finish("run",
                {{"run", describe(Side{run.source, run.context})}, {"finished", run.finished}},
                std::move(benchmarks));
}

std::string render_json(const History& history) {
  OrderedJson benchmarks = OrderedJson::array();
  for (const History::Benchmark& benchmark : history.benchmarks) {
    OrderedJson times = OrderedJson::array();
    OrderedJson states = OrderedJson::array();
    for (const std::optional<Row>& row : benchmark.rows) {
      times.push_back(measured_time_of(row));
      states.push_back(state_of(row));
    }
    benchmarks.push_back({{"name", benchmark.name}, {"time_ns", times}, {"state", states}});
  }
  return finish(
      "history",
      {{"commits", history.commits}, {"dated", history.is_dated}, {"notes", history.notes}},
      std::move(benchmarks));
}

}  // namespace qkern::compare
