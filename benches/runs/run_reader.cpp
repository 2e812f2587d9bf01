// Reads Google Benchmark's JSON and qkern-bench's sample records.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <unordered_map>
#include <utility>

#include "runs/input_text.hpp"
#include "runs/records.hpp"

namespace qkern::compare {
namespace {

using Json = nlohmann::json;

constexpr const char* kSamplesSchema = "qkern-samples";
constexpr int kSamplesVersion = 1;
constexpr std::size_t kMaxValuesAtOnce = 1'000'000;
constexpr std::string_view kSpace = " \t\r\n";

const Json& field(const Json& object, const char* key) {
  static const Json kAbsent;
  const auto found = object.find(key);
  return found == object.end() ? kAbsent : *found;
}

std::string text_in(const Json& object, const char* key) {
  const Json& value = field(object, key);
  return value.is_string() ? value.get<std::string>() : std::string();
}

std::optional<double> number_in(const Json& object, const char* key) {
  const Json& value = field(object, key);
  return value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
}

std::optional<double> positive_in(const Json& object, const char* key) {
  const std::optional<double> value = number_in(object, key);
  return value > 0.0 ? value : std::nullopt;
}

bool is_known_field(std::string_view key) {
  constexpr std::array<std::string_view, 12> kKnown{"family_index",
                                                    "per_family_instance_index",
                                                    "repetitions",
                                                    "repetition_index",
                                                    "threads",
                                                    "iterations",
                                                    "real_time",
                                                    "cpu_time",
                                                    "error",
                                                    "reference_ns",
                                                    "items_per_second",
                                                    "bytes_per_second"};
  return std::find(kKnown.begin(), kKnown.end(), key) != kKnown.end();
}

Context read_context(const Json& object) {
  Context context;
  if (!object.is_object()) return context;
  for (const auto& item : object.items()) {
    const Json& value = item.value();
    if (value.is_string()) context[item.key()] = value.get<std::string>();
    if (value.is_number() || value.is_boolean()) context[item.key()] = value.dump();
    if (value.is_number_float())
      context[item.key()] = fmt::format("{}", value.get<double>());  // 2.0 is 2
  }
  return context;
}

class RowCollector {
 public:
  RowCollector(std::string source, TimeKind time) : source_(std::move(source)), time_(time) {}

  void add_benchmark_entry(const Json& entry) {
    const bool aggregate =
        text_in(entry, "run_type") == "aggregate" || !text_in(entry, "aggregate_name").empty();
    if (entry.contains("big_o") || (entry.contains("rms") && !entry.contains("real_time"))) return;
    const std::string statistic = aggregate ? text_in(entry, "aggregate_name") : "";
    Records& records = records_for(run_name(entry, statistic));
    const bool first = records.samples.empty() && records.aggregates.empty() && !records.failure;

    const std::pair registration(number_in(entry, "family_index").value_or(0),
                                 number_in(entry, "per_family_instance_index").value_or(0));
    records.repeated |= !first && registration != records.registration;
    records.registration = registration;
    records.repetitions = number_in(entry, "repetitions").value_or(0);
    records.iterations = number_in(entry, "iterations").value_or(0);
    records.untyped = !aggregate && !entry.contains("run_type");

    if (field(entry, "error_occurred") == true) {
      records.failure = failed_row(records.name, text_in(entry, "error_message"));
      return;
    }
    Row row = read_counters(records.name, entry);
    if (time_ != TimeKind::cpu) row.threads = number_in(entry, "threads").value_or(1);
    if (field(entry, "skipped") == true) {
      row.state = Row::State::skipped;
      row.message = text_in(entry, "skip_message");
    } else {
      const double time = time_in(
          entry, records.name, is_real(row, entry.contains("cpu_time")) ? "real_time" : "cpu_time");
      const double unit = nanoseconds_per_unit(entry, records.name);
      row.time_ns = time * unit;
      row.timed_ns = row.time_ns * records.iterations;
      if (const auto cpu_time = positive_in(entry, "cpu_time")) row.cpu_ns = *cpu_time * unit;
    }
    if (aggregate) {
      records.repeated |= !records.aggregates.emplace(statistic, row).second;
      return;
    }
    records.samples.push_back(checked(row));
    const auto count = static_cast<double>(records.samples.size());
    records.repeated |= records.repetitions > 0 && count > records.repetitions;
  }

  void add_sample_record(const Json& record) {
    const std::string event = text_in(record, "event");
    const bool failed = event == "failure" ||
                        (event == "validation" && field(record, "passed") == false) ||
                        (event == "floor" && text_in(record, "verdict") == "failed");
    if (!failed && event != "sample" && event != "summary") return;
    Records& records = records_for(text_in(record, "name"));
    if (event == "summary") {
      // Unknown events are skipped, so this is where a damaged line shows.
      if (number_in(record, "count").value_or(0) <= static_cast<double>(records.samples.size()))
        return;
      throw InputError(source_, "some samples of '" + records.name + "' are missing or damaged");
    }
    if (failed) {
      const std::string message = text_in(record, "message");
      if (records.failure && message.empty()) return;
      records.failure = failed_row(records.name, message.empty() ? event + " failed" : message);
      return;
    }
    Row row = read_counters(records.name, field(record, "counters"));
    row.time_ns = time_in(record, records.name,
                          is_real(row, record.contains("cpu_ns")) ? "real_ns" : "cpu_ns");
    row.cpu_ns = positive_in(record, "cpu_ns");
    records.samples.push_back(checked(row));
  }

  std::vector<Row> take_rows() {
    if (records_.empty()) throw InputError(source_, "holds no benchmark results");
    gather_untyped_aggregates(records_);
    std::vector<Row> rows;
    rows.reserve(records_.size());
    for (const Records& records : records_) rows.push_back(combine(records, source_));
    return rows;
  }

 private:
  bool is_real(const Row& row, bool has_cpu_time) const {
    if (time_ != TimeKind::of_rates) return time_ == TimeKind::real;
    return has_own_clock(row.name) || !has_cpu_time ||
           !(row.items_per_second || row.bytes_per_second || row.counter("tokens_per_second"));
  }

  static std::string run_name(const Json& entry, const std::string& statistic) {
    std::string name = text_in(entry, "name");
    if (statistic.empty() && !name.empty()) return name;
    const std::string suffix = "_" + statistic;
    if (name.ends_with(suffix)) return name.erase(name.size() - suffix.size());
    return text_in(entry, "run_name");
  }

  Records& records_for(const std::string& name) {
    if (name.empty()) throw InputError(source_, "not a benchmark run: a result has no name");
    const auto [position, is_new] = positions_.try_emplace(name, records_.size());
    if (is_new) records_.push_back({name});
    return records_[position->second];
  }

  static Row read_counters(const std::string& name, const Json& counters) {
    Row row;
    row.name = name;
    row.error = number_in(counters, "error");
    if (counters.contains("error") && field(counters, "error").is_null()) {
      row.error = std::numeric_limits<double>::infinity();
    }
    row.reference_ns = positive_in(counters, "reference_ns");
    row.items_per_second = positive_in(counters, "items_per_second");
    row.bytes_per_second = positive_in(counters, "bytes_per_second");
    for (const auto& item : counters.items()) {
      if (item.value().is_number() && !is_known_field(item.key())) {
        row.counters[item.key()] = item.value().get<double>();
      }
    }
    return row;
  }

  double time_in(const Json& entry, const std::string& name, const char* key) const {
    if (!entry.contains(key)) {
      throw InputError(source_, fmt::format("not a benchmark run: '{}' has no {}", name, key));
    }
    const Json& value = field(entry, key);
    if (value.is_null()) return std::numeric_limits<double>::quiet_NaN();
    if (value.is_number()) return value.get<double>();
    throw InputError(
        source_, fmt::format("the {} of '{}' is {:.40}, not a number", key, name, value.dump()));
  }

  double nanoseconds_per_unit(const Json& entry, const std::string& name) const {
    const std::string unit = text_in(entry, "time_unit");
    if (unit == "ns") return 1;
    if (unit == "us") return 1e3;
    if (unit == "ms") return 1e6;
    if (unit == "s") return 1e9;
    throw InputError(source_,
                     fmt::format("the time_unit of '{}' is '{}', not ns, us, ms or s", name, unit));
  }

  std::string source_;
  TimeKind time_;
  std::vector<Records> records_;
  std::unordered_map<std::string, std::size_t> positions_;
};

// Hands over and drops each entry of "benchmarks" once it is parsed, so memory stays small.
Json parse_streaming(const std::string& json, const std::string& source, RowCollector& rows) {
  using Event = Json::parse_event_t;
  bool in_benchmarks = false;
  bool in_wanted_object = false;
  std::size_t held = 0;
  std::size_t held_outside = 0;
  const auto on_event = [&](int depth, Event event, const Json& value) {
    if (depth == 1 && event == Event::key) {
      in_benchmarks = value == "benchmarks";
      in_wanted_object = value == "context" || value == "counters";
    }
    if (++(in_benchmarks ? held : held_outside) > kMaxValuesAtOnce) {
      throw InputError(source, fmt::format("more than the limit of {} values in one result or in "
                                           "the context",
                                           kMaxValuesAtOnce));
    }
    // The parser searches a whole list or object each time that an object in it ends. So that this
    // stays linear, only those that are read get built.
    const bool is_entry = in_benchmarks && depth == 2;
    if (event == Event::array_start && !is_entry) return in_benchmarks && depth == 1;
    if (event == Event::object_start && !is_entry)
      return depth == 0 || (depth == 1 && in_wanted_object);
    if (!is_entry) return true;
    if (event == Event::object_start) return true;
    if (event != Event::object_end) {
      throw InputError(source, "not a benchmark run: \"benchmarks\" is not a list of results");
    }
    rows.add_benchmark_entry(value);
    held = 0;
    return false;
  };
  try {
    return Json::parse(json, on_event);
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    throw InputError(source,
                     fmt::format("not valid JSON: {:.300}", what.substr(what.find(' ') + 1)));
  }
}

// Where a report starts, going by its first key, since log lines may hold braces or JSON too.
std::size_t find_report(std::string_view text) {
  for (std::size_t at = text.find('{'); at != std::string_view::npos; at = text.find('{', at + 1)) {
    std::string_view rest =
        text.substr(std::min(text.find_first_not_of(kSpace, at + 1), text.size()));
    if (rest.starts_with("\"benchmarks\"")) return at;
    if (!rest.starts_with("\"context\"")) continue;
    const std::size_t value = rest.find_first_not_of(" \t\r\n:", sizeof "\"context\"" - 1);
    if (value == std::string_view::npos || rest[value] == '{') return at;
  }
  return std::string_view::npos;
}

// The start of the first line that holds the sample records' schema name as a value.
std::size_t find_sample_records(std::string_view text) {
  const std::size_t at = text.find(fmt::format("\"{}\"", kSamplesSchema));
  if (at == std::string_view::npos) return at;
  const std::size_t start = text.rfind('\n', at) + 1;
  const std::string_view line = text.substr(start, text.find('\n', at) - start);
  return line.find("\"event\"") != std::string_view::npos ? start : std::string_view::npos;
}

void read_report(std::string_view text, Run& run, RowCollector& rows) {
  std::size_t start = find_report(text);
  if (start == std::string_view::npos) start = text.find_first_not_of(kSpace);
  if (text[start] != '{' && text[start] != '[') {
    throw InputError(run.source,
                     "not a benchmark run: it holds no JSON report. Save one with "
                     "--benchmark_out=FILE --benchmark_out_format=json.");
  }
  text.remove_prefix(start);
  const Json report = parse_streaming(take_json_value(text, run.source), run.source, rows);
  if (!field(report, "benchmarks").is_array()) {
    throw InputError(run.source, "not a benchmark run: it has no \"benchmarks\" list");
  }
  if (find_report(text) != std::string_view::npos) {
    throw InputError(run.source, "holds several runs. Give each its own file, in one folder.");
  }
  run.context = read_context(field(report, "context"));
}

void read_sample_records(std::string_view text, Run& run, RowCollector& rows) {
  bool started = false;
  run.finished = false;
  run.is_samples = true;
  while (!text.empty()) {
    std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    line.remove_prefix(std::min(line.find_first_not_of(kSpace), line.size()));
    if (!line.starts_with('{')) continue;
    const Json record = parse_streaming(take_json_value(line, run.source), run.source, rows);
    if (text_in(record, "schema") != kSamplesSchema) continue;
    if (field(record, "version") != kSamplesVersion) {
      throw InputError(run.source,
                       fmt::format("sample records of version {:.20}; this program reads {}",
                                   field(record, "version").dump(), kSamplesVersion));
    }
    const std::string event = text_in(record, "event");
    if (event == "run_start") {
      if (std::exchange(started, true)) throw InputError(run.source, "holds several runs");
      run.context = read_context(field(record, "context"));
    }
    run.finished |= event == "run_end";
    rows.add_sample_record(record);
  }
}

}  // namespace

Run parse_run(std::string bytes, const std::string& source, TimeKind time) {
  const std::string decoded = to_utf8(std::move(bytes));
  const std::string_view text = decoded;
  if (text.find_first_not_of(kSpace) == std::string_view::npos) throw InputError(source, "empty");

  Run run{source, {}, {}};
  RowCollector rows(source, time);
  if (const std::size_t start = find_sample_records(text); start != std::string_view::npos) {
    read_sample_records(text.substr(start), run, rows);
  } else {
    read_report(text, run, rows);
  }
  run.rows = rows.take_rows();
  return run;
}

}  // namespace qkern::compare
