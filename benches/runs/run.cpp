#include "runs/run.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <string_view>
#include <unordered_map>

#include "runs/criterion.hpp"
#include "runs/input_text.hpp"
#include "support/statistics.hpp"

namespace qkern::compare {
namespace {

namespace fs = std::filesystem;

bool looks_like_a_run(const fs::directory_entry& entry) {
  std::string extension = entry.path().extension();
  std::transform(extension.begin(), extension.end(), extension.begin(),
                 [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  const bool hidden = entry.path().filename().string().starts_with('.');
  return !hidden && !entry.is_directory() && (extension == ".json" || extension == ".jsonl");
}

// No two launches measure the same times to nine digits. Files that were made by hand may, so two
// of one kind must have the same date as well.
bool is_same_launch(const Run& a, const Run& b) {
  const auto agree = [&](const char* key) {
    return value_of(a.context, key) == value_of(b.context, key);
  };
  if (!agree("commit") || (a.is_samples == b.is_samples && !agree("date"))) return false;
  const bool was_timed =
      std::ranges::any_of(a.rows, [](const Row& row) { return row.reference_ns.has_value(); });
  if (a.is_samples == b.is_samples && !was_timed && !a.context.contains("date")) return false;
  return std::ranges::equal(a.rows, b.rows, [](const Row& x, const Row& y) {
    return x.name == y.name && std::abs(x.time_ns - y.time_ns) <= 1e-9 * x.time_ns;
  });
}

bool divides_by_threads(const Context& context) {
  const std::string version = value_of(context, "library_version");  // absent before 1.8.4
  return strverscmp(version.substr(version.starts_with('v') ? 1 : 0).c_str(), "1.9") < 0;
}

}  // namespace

std::optional<double> Row::counter(const std::string& key) const {
  const auto found = counters.find(key);
  return found == counters.end() ? std::nullopt : std::optional(found->second);
}

Row ambiguous_row(const std::string& name) {
  Row row;
  row.name = name;
  row.state = Row::State::skipped;
  row.message = "several benchmarks have this name";
  row.ambiguous = true;
  return row;
}

std::vector<Run> read_runs(const fs::path& path, TimeKind time) {
  std::vector<fs::path> files;
  if (fs::is_directory(path)) {
    for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
      if (looks_like_a_run(entry)) files.push_back(entry.path());
    }
    if (files.empty()) {
      if (std::optional<Run> run = read_criterion(path, time)) return {std::move(*run)};
      throw InputError(path,
                       "the folder has no .json or .jsonl file, and no results of Criterion's");
    }
    std::sort(files.begin(), files.end());
  } else {
    files.push_back(path);
  }
  std::vector<Run> runs;
  runs.reserve(files.size());
  for (const fs::path& file : files) {
    Run run = parse_run(read_file(file), file, time);
    const auto twin =
        std::ranges::find_if(runs, [&](const Run& other) { return is_same_launch(run, other); });
    if (twin == runs.end()) {
      runs.push_back(std::move(run));
    } else if (twin->is_samples) {
      *twin = std::move(run);  // The JSON has more context.
    }
  }
  return runs;
}

std::vector<Series> group_by_name(const std::vector<Run>& runs) {
  std::vector<Series> all;
  std::unordered_map<std::string_view, std::size_t> positions;
  for (const Run& run : runs) {
    for (const Row& row : run.rows) {
      const auto [position, is_new] = positions.try_emplace(row.name, all.size());
      if (is_new) all.push_back({row.name, {}});
      all[position->second].rows.push_back(&row);
    }
  }
  return all;
}

Row merge(const std::vector<const Row*>& rows) {
  std::vector<const Row*> measured;
  std::vector<double> times;
  for (const Row* row : rows) {
    if (row->state == Row::State::failed) return *row;
    if (!row->measured()) continue;
    measured.push_back(row);
    times.push_back(row->time_ns);
  }
  if (measured.empty()) return *rows.front();

  Row merged = *measured.front();
  if (measured.size() == 1) return merged;
  merged.time_ns = bench::median(times);
  merged.spread = bench::standard_deviation(times) / merged.time_ns;
  merged.percentile_spread =
      (bench::quantile(times, 0.9) - bench::quantile(times, 0.1)) / 2 / merged.time_ns;
  merged.samples = times.size();
  merged.timed_ns = 0;
  for (const Row* row : measured) merged.timed_ns += row->timed_ns;
  for (const auto counter : {&Row::cpu_ns, &Row::error, &Row::reference_ns, &Row::items_per_second,
                             &Row::bytes_per_second}) {
    std::vector<double> values;
    for (const Row* row : measured) {
      if (const std::optional<double> value = row->*counter) values.push_back(*value);
    }
    if (!values.empty()) merged.*counter = bench::median(values);
  }
  std::map<std::string, std::vector<double>> others;
  for (const Row* row : measured) {
    for (const auto& [name, value] : row->counters) others[name].push_back(value);
  }
  for (const auto& [name, values] : others) merged.counters[name] = bench::median(values);
  return merged;
}

bool has_own_clock(const std::string& name) {
  return name.find("/real_time") != std::string::npos ||
         name.find("/manual_time") != std::string::npos;
}

double thread_factor(const Row& row, const Context& own, const Context& other) {
  return row.threads > 1 && divides_by_threads(own) && !divides_by_threads(other) ? row.threads : 1;
}

std::string unfinished_note(const Run& run) {
  return run.source + " is from a run that did not finish, so rows may be missing.";
}

std::string value_of(const Context& context, const std::string& key) {
  const auto found = context.find(key);
  return found == context.end() ? std::string() : found->second;
}

}  // namespace qkern::compare
