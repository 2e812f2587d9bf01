// Strict JSON for scripts. A value that is unknown or not finite is null.
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "compare/report.hpp"

namespace qkern::compare {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kReportVersion = 1;

Json or_null(const std::optional<double>& value) {
  return value ? Json(*value) : Json();
}

Json time_of(const std::optional<Row>& row) {
  return row && row->measured() ? Json(row->time_ns) : Json();
}

Json samples_of(const std::optional<Row>& row) {
  return row && row->measured() ? row->samples : 0;
}

Json error_of(const std::optional<Row>& row) {
  return row ? or_null(row->error) : Json();
}

Json state_of(const std::optional<Row>& row) {
  constexpr std::array kStates{"measured", "skipped", "failed"};
  return row ? kStates[static_cast<std::size_t>(row->state)] : "absent";
}

Json describe(const Side& side) {
  return {{"label", side.label}, {"context", side.context}};
}

Json describe(const Summary& summary) {
  Json json{{"passed", summary.passed()},
            {"matched", summary.matched},
            {"geometric_mean", or_null(summary.geometric_mean)},
            {"detectable_change", or_null(summary.detectable_change)},
            {"errors_grown", summary.errors_grown}};
  for (std::size_t i = 0; i < summary.counts.size(); ++i) {
    json[std::string(kVerdictNames[i])] = summary.counts[i];
  }
  return json;
}

Json describe(const ComparedRow& row) {
  const bool bounded = row.ratio && std::isfinite(row.ratio->high);
  return {{"name", row.name},
          {"verdict", name_of(row.verdict)},
          {"ratio", row.ratio ? Json(row.ratio->value) : Json()},
          {"ci_low", bounded ? Json(row.ratio->low) : Json()},
          {"ci_high", bounded ? Json(row.ratio->high) : Json()},
          {"old_ns", time_of(row.old_row)},
          {"new_ns", time_of(row.new_row)},
          {"old_samples", samples_of(row.old_row)},
          {"new_samples", samples_of(row.new_row)},
          {"drift", or_null(row.drift)},
          {"old_error", error_of(row.old_row)},
          {"new_error", error_of(row.new_row)},
          {"error_grew", row.error_grew},
          {"note", row.note}};
}

std::string finish(const char* kind, Json report, Json benchmarks) {
  report["kind"] = kind;
  report["version"] = kReportVersion;
  report["benchmarks"] = std::move(benchmarks);
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace

std::string render_json(const Comparison& comparison) {
  Json benchmarks = Json::array();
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
  Json benchmarks = Json::array();
  for (const Row& row : run.rows) {
    benchmarks.push_back({{"name", row.name},
                          {"state", state_of(row)},
                          {"time_ns", time_of(row)},
                          {"samples", samples_of(row)},
                          {"spread", row.samples > 1 ? Json(row.spread) : Json()},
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
  Json benchmarks = Json::array();
  for (const History::Benchmark& benchmark : history.benchmarks) {
    Json times = Json::array();
    Json states = Json::array();
    for (const std::optional<Row>& row : benchmark.rows) {
      times.push_back(time_of(row));
      states.push_back(state_of(row));
    }
    benchmarks.push_back({{"name", benchmark.name}, {"time_ns", times}, {"state", states}});
  }
  return finish("history", {{"commits", history.commits}, {"notes", history.notes}},
                std::move(benchmarks));
}

}  // namespace qkern::compare
