#include "compare/comparison.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>
#include <unordered_map>
#include <utility>

namespace qkern::compare {
namespace {

// Reordering a sum moves a rounding error by a few percent; that is not growth.
constexpr double kErrorGrowth = 1.1;

bool is_run_setting(std::string_view part) {
  for (const std::string_view prefix :
       {"repeats:", "iterations:", "min_time:", "min_warmup_time:"}) {
    if (part.starts_with(prefix)) return true;
  }
  return part == "real_time" || part == "process_time" || part == "manual_time" ||
         part == "threads:1";
}

std::string without_run_settings(std::string_view name) {
  std::size_t end = std::min(name.find('/'), name.size());
  std::string kept(name.substr(0, end));
  while (end < name.size()) {
    const std::size_t slash = std::exchange(end, std::min(name.find('/', end + 1), name.size()));
    const std::string_view part = name.substr(slash, end - slash);
    if (!is_run_setting(part.substr(1))) kept += part;
  }
  return kept;
}

std::string distinct_values(const std::vector<Side>& runs, const std::string& key) {
  std::set<std::string> values;
  for (const Side& run : runs) values.insert(value_of(run.context, key));
  values.erase("");
  return fmt::format("{}", fmt::join(values, " and "));
}

void add_note(ComparedRow& row, std::string_view side, const std::optional<Row>& result) {
  if (!result || result->measured()) return;
  if (!row.note.empty()) row.note += "; ";
  row.note += fmt::format("{}{}", side, result->state == Row::State::skipped ? " skipped" : "");
  if (!result->message.empty()) row.note += ": " + result->message;
}

// What makes times differ, short of another CPU.
constexpr std::array<std::pair<const char*, const char*>, 6> kWatched{{
    {"isa", "instruction set"},
    {"compiler", "compiler"},
    {"compiler_flags", "compiler flags"},
    {"threads", "thread count"},
    {"num_cpus", "number of CPUs"},
    {"host_name", "host"},
}};

}  // namespace

Verdict judge(Ratio ratio, double threshold) {
  const double upper = 1 + threshold;
  const double lower = 1 / upper;
  if (ratio.low > upper) return Verdict::slower;
  if (ratio.high < lower) return Verdict::faster;
  return ratio.low >= lower && ratio.high <= upper ? Verdict::same : Verdict::inconclusive;
}

bool settle_unless_timed(ComparedRow& row) {
  const auto state = [](const std::optional<Row>& side) {
    return side ? side->state : Row::State::skipped;
  };
  const Row::State before = state(row.old_row);
  const Row::State after = state(row.new_row);
  if (row.old_row && row.new_row && before == Row::State::measured && before == after) {
    const std::optional<double> old_error = row.old_row->error;
    const std::optional<double> new_error = row.new_row->error;
    row.error_grew = old_error && new_error && *new_error > *old_error * kErrorGrowth;
    if (row.error_grew) {
      row.note = fmt::format("error grew from {:.2g} to {:.2g}", *old_error, *new_error);
    }
    return true;
  }

  add_note(row, "old", row.old_row);
  add_note(row, "new", row.new_row);
  if (after == Row::State::failed || (before == Row::State::failed && row.new_row)) {
    row.verdict = Verdict::failed;
  } else if (!row.new_row || before == Row::State::measured) {
    row.verdict = Verdict::removed;
  } else if (!row.old_row || after == Row::State::measured) {
    row.verdict = Verdict::added;
  } else {
    row.verdict = Verdict::inconclusive;
  }
  return false;
}

void sort_worst_first(std::vector<ComparedRow>& rows) {
  const auto rank = [](const ComparedRow& row) {
    const bool urgent = row.verdict <= Verdict::slower || row.error_grew;
    return std::tuple(!urgent, row.verdict, row.ratio ? -row.ratio->value : 0);
  };
  std::stable_sort(rows.begin(), rows.end(),
                   [&](const ComparedRow& a, const ComparedRow& b) { return rank(a) < rank(b); });
}

Summary summarize(const Comparison& comparison) {
  Summary summary;
  std::vector<double> logs;
  std::vector<double> detectable;
  for (const ComparedRow& row : comparison.rows) {
    ++summary.counts[static_cast<std::size_t>(row.verdict)];
    summary.errors_grown += row.error_grew ? 1 : 0;
    if (!row.ratio) continue;
    logs.push_back(std::log(row.ratio->value));
    detectable.push_back((1 + comparison.threshold) * row.ratio->value / row.ratio->low - 1);
  }
  summary.matched = logs.size();
  if (logs.empty()) return summary;
  summary.geometric_mean = std::exp(bench::mean(logs));
  if (const double typical = bench::median(detectable); std::isfinite(typical)) {
    summary.detectable_change = typical;
  }
  return summary;
}

std::vector<Match> match_names(const std::vector<std::string>& old_names,
                               const std::vector<std::string>& new_names,
                               const Comparison& comparison) {
  std::vector<Match> matches;
  std::unordered_map<std::string_view, std::size_t> by_name;
  for (std::size_t i = 0; i < old_names.size(); ++i) {
    by_name.emplace(old_names[i], i);
    matches.push_back({old_names[i], i, std::nullopt});
  }
  std::vector<std::size_t> unmatched;
  for (std::size_t i = 0; i < new_names.size(); ++i) {
    if (const auto found = by_name.find(new_names[i]); found != by_name.end()) {
      matches[found->second].new_index = i;
    } else {
      unmatched.push_back(i);
    }
  }

  std::unordered_map<std::string, std::vector<std::size_t>> by_stem;
  for (std::size_t i = 0; i < old_names.size(); ++i) {
    if (!matches[i].new_index) by_stem[without_run_settings(old_names[i])].push_back(i);
  }
  const auto ambiguous = [](const Side& side, const std::string& first, const std::string& second,
                            const std::string& other) {
    return InputError(
        side.label,
        fmt::format("ambiguous names: both '{}' and '{}' could match '{}'", first, second, other));
  };
  for (const std::size_t i : unmatched) {
    const auto found = by_stem.find(without_run_settings(new_names[i]));
    if (found == by_stem.end()) {
      matches.push_back({new_names[i], std::nullopt, i});
      continue;
    }
    const std::vector<std::size_t>& candidates = found->second;
    const std::string& old_name = old_names[candidates[0]];
    if (candidates.size() > 1) {
      throw ambiguous(comparison.old_side, old_name, old_names[candidates[1]], new_names[i]);
    }
    if (const std::optional<std::size_t> rival = matches[candidates[0]].new_index) {
      throw ambiguous(comparison.new_side, new_names[*rival], new_names[i], old_name);
    }
    matches[candidates[0]] = {found->first, candidates[0], i};
  }

  if (matches.size() == old_names.size() + new_names.size()) {
    throw InputError(fmt::format("{} and {} have no benchmark in common", comparison.old_side.label,
                                 comparison.new_side.label));
  }
  return matches;
}

std::vector<std::string> check_cpu_models(const std::vector<Side>& runs, bool allow_different) {
  const Side* first = nullptr;
  for (const Side& run : runs) {
    const std::string model = value_of(run.context, "cpu_model");
    if (model.empty()) continue;
    if (first == nullptr) first = &run;
    if (const std::string expected = value_of(first->context, "cpu_model"); model != expected) {
      const std::string finding =
          fmt::format("{} is from {} but {} is from {}", first->label, expected, run.label, model);
      if (allow_different) return {"Different CPU models: " + finding + "."};
      throw InputError("different CPU models",
                       finding + ". Pass --allow-different-cpus to compare them anyway.");
    }
  }
  return {};
}

std::vector<std::string> describe_differences(const std::vector<Side>& old_runs,
                                              const std::vector<Side>& new_runs) {
  std::vector<std::string> notes;
  for (const auto& [key, title] : kWatched) {
    const std::string before = distinct_values(old_runs, key);
    const std::string after = distinct_values(new_runs, key);
    if (!before.empty() && !after.empty() && before != after) {
      notes.push_back(fmt::format("Different {}: old {}, new {}.", title, before, after));
    }
  }
  return notes;
}

std::vector<std::string> describe_mixture(const std::vector<Side>& runs) {
  std::vector<std::string> notes;
  for (const auto& [key, title] : kWatched) {
    const std::string all = distinct_values(runs, key);
    const auto lacks_some = [&all, key = key](const Side& run) {
      const std::string own = distinct_values({run}, key);
      return !own.empty() && own != all;
    };
    if (std::ranges::any_of(runs, lacks_some)) {
      notes.push_back(fmt::format("The median mixes runs that differ in {}: {}.", title, all));
    }
  }
  return notes;
}

}  // namespace qkern::compare
