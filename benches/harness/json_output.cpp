#include "harness/json_output.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <ctime>
#include <nlohmann/json.hpp>
#include <numeric>

#include "harness/group.hpp"
#include "support/quantile.hpp"

namespace qkern::bench {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kSamplesVersion = 1;

std::string one_line(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void write_event(OutputStream& file, const char* event, const Json& fields) {
  Json line{{"schema", "qkern-samples"}, {"version", kSamplesVersion}, {"event", event}};
  line.update(fields);
  file.write(one_line(line) + '\n');
}

Json sample_of(const Run& run) {
  Json counters = Json::object();
  for (const auto& [name, counter] : run.counters) counters[name] = counter.value;
  return {{"name", run.run_name.str()},   {"index", run.repetition_index},
          {"iterations", run.iterations}, {"real_ns", real_ns(run)},
          {"cpu_ns", cpu_ns(run)},        {"counters", counters}};
}

Json summary_of(const std::string& name, const std::vector<double>& times) {
  const double mean = std::reduce(times.begin(), times.end()) / static_cast<double>(times.size());
  return {{"name", name},
          {"count", times.size()},
          {"min_ns", quantile(times, 0)},
          {"p10_ns", quantile(times, 0.10)},
          {"median_ns", quantile(times, 0.50)},
          {"mean_ns", mean},
          {"p75_ns", quantile(times, 0.75)},
          {"p90_ns", quantile(times, 0.90)},
          {"p95_ns", quantile(times, 0.95)},
          {"p99_ns", quantile(times, 0.99)},
          {"max_ns", quantile(times, 1)}};
}

}  // namespace

std::string printable(const std::string& text) {
  auto valid = Json::parse(one_line(text)).get<std::string>();
  std::ranges::replace_if(
      valid, [](unsigned char byte) { return byte < ' ' && byte != '\n'; }, ' ');
  return valid;
}

SampleLog::SampleLog(const std::string& path) : file_(path) {}

void SampleLog::run_start(const std::map<std::string, std::string>& context) {
  Json dated = context;
  dated["date"] = fmt::format("{:%FT%T}+00:00", fmt::gmtime(std::time(nullptr)));
  write_event(file_, "run_start", {{"context", dated}});
  file_.require_written();
}

void SampleLog::valid(const std::string& name, std::optional<double> error) {
  Json fields{{"name", name}, {"passed", true}};
  if (error) fields["error"] = *error;
  write_event(file_, "validation", fields);
}

void SampleLog::invalid(const std::string& name, const std::string& message) {
  write_event(file_, "validation", {{"name", name}, {"passed", false}, {"message", message}});
}

void SampleLog::repetitions(std::span<const Run> runs) {
  const std::string name = runs.front().run_name.str();
  std::vector<double> times;
  for (const Run& run : runs) {
    if (const auto failure = failure_of(run)) {
      write_event(file_, "failure", {{"name", name}, {"message", *failure}});
      return;
    }
    if (!was_timed(run)) continue;
    write_event(file_, "sample", sample_of(run));
    times.push_back(real_ns(run));
  }
  if (!times.empty()) write_event(file_, "summary", summary_of(name, times));
}

void SampleLog::floor(const std::string& name, double floor_ns, bool passed) {
  write_event(file_, "floor",
              {{"name", name}, {"floor_ns", floor_ns}, {"verdict", passed ? "ok" : "failed"}});
}

void SampleLog::run_end(std::size_t rows, std::size_t failed) {
  write_event(file_, "run_end", {{"rows", rows}, {"failed", failed}});
  file_.require_written();
}

}  // namespace qkern::bench
