#include "compare/comparison.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <tuple>
#include <unordered_map>
#include <utility>

namespace qkern::compare {
namespace {

// Reordering a sum moves a rounding error by a few percent; that is not growth.
constexpr double kErrorGrowth = 1.1;

// A model's accuracy. One changed bit alters the later roundings of quantized activations, so these
// too move a little without getting worse.
struct AccuracyCounter {
  const char* name;
  double direction;  // 1 if higher is worse, else -1
  double relative_tolerance;
  double absolute_tolerance;
};
constexpr std::array<AccuracyCounter, 5> kAccuracyCounters{{{"perplexity", 1, 0.01, 0},
                                                            {"kl_divergence", 1, 0.2, 1e-6},
                                                            {"top1_agreement", -1, 0.02, 0},
                                                            {"kl_from_reference", 1, 0.2, 1e-6},
                                                            {"top1_with_reference", -1, 0.02, 0}}};

// The change in time that no comparison should miss in silence.
constexpr double kGlaringRatio = 2;
constexpr std::size_t kNamesInANote = 3;

// Files from before the hash have only the name of the text's file.
bool have_one_text(const Row& before, const Row& after, const Comparison& comparison) {
  if (before.counter("text_hash") && after.counter("text_hash")) {
    return before.counter("text_hash") == after.counter("text_hash");
  }
  return value_of(comparison.old_side.context, "model_text") ==
         value_of(comparison.new_side.context, "model_text");
}

std::vector<std::string> accuracy_losses(const Row& before, const Row& after, bool same_text) {
  std::vector<std::string> losses;
  if (before.error && after.error && *after.error > *before.error * kErrorGrowth) {
    losses.push_back(fmt::format("error grew from {:.2g} to {:.2g}", *before.error, *after.error));
  }
  for (const AccuracyCounter& counter : kAccuracyCounters) {
    if (!before.counters.contains(counter.name)) continue;
    // A counter that is not finite is left out of the file.
    if (!after.counters.contains(counter.name)) {
      losses.push_back(fmt::format("{} is missing or not finite", counter.name));
      continue;
    }
    if (!same_text) continue;
    const double was = before.counters.at(counter.name);
    const double is = after.counters.at(counter.name);
    if (counter.direction * (is - was) >
        counter.relative_tolerance * std::abs(was) + counter.absolute_tolerance) {
      losses.push_back(fmt::format("{} {} from {:.4g} to {:.4g}", counter.name,
                                   is > was ? "grew" : "fell", was, is));
    }
  }
  return losses;
}

// The least ratio that an interval as wide as this one would call slower.
double detectable_ratio(const Ratio& ratio, double threshold) {
  return (1 + threshold) * ratio.value / ratio.low;
}

bool is_mended(const ComparedRow& row) {
  return row.old_row && row.old_row->state == Row::State::failed && row.verdict == Verdict::added;
}

// Such as "2 rows (a, b)". Empty if no row is wanted.
template <typename Predicate>
std::string name_rows(const std::vector<ComparedRow>& rows, Predicate wanted) {
  std::vector<std::string_view> names;
  for (const ComparedRow& row : rows) {
    if (wanted(row)) names.emplace_back(row.name);
  }
  const std::size_t count = names.size();
  if (count == 0) return "";
  if (count > kNamesInANote) {
    names.resize(kNamesInANote);
    names.emplace_back("...");
  }
  return fmt::format("{} row{} ({})", count, count == 1 ? "" : "s", fmt::join(names, ", "));
}

void sort_worst_first(std::vector<ComparedRow>& rows) {
  const auto rank = [](const ComparedRow& row) {
    const bool fails = row.verdict <= Verdict::slower || row.error_grew;
    const bool may_fail = row.blind || row.verdict == Verdict::removed;
    return std::tuple(!fails, !fails && !may_fail, row.verdict, !row.blind,
                      row.ratio ? -row.ratio->value : 0);
  };
  std::stable_sort(rows.begin(), rows.end(),
                   [&](const ComparedRow& a, const ComparedRow& b) { return rank(a) < rank(b); });
}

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

void note_state(ComparedRow& row, std::string_view side, const std::optional<Row>& result) {
  if (!result || result->measured()) return;
  row.add_note(fmt::format("{}{}{}{}", side, result->state == Row::State::skipped ? " skipped" : "",
                           result->message.empty() ? "" : ": ", result->message));
}

// What makes times differ, short of another CPU.
constexpr std::array<std::pair<const char*, const char*>, 10> kWatched{{
    {"isa", "instruction set"},
    {"read_order", "read order"},
    {"compiler", "compiler"},
    {"compiler_flags", "compiler flags"},
    {"threads", "thread count"},
    {"num_cpus", "number of CPUs"},
    {"host_name", "host"},
    {"model", "model"},
    {"model_bytes", "size of the model"},
    {"model_text", "text for the model"},
}};

}  // namespace

Verdict judge(Ratio ratio, double threshold) {
  const double upper = 1 + threshold;
  const double lower = 1 / upper;
  if (ratio.low > upper) return Verdict::slower;
  if (ratio.high < lower) return Verdict::faster;
  return ratio.low >= lower && ratio.high <= upper ? Verdict::same : Verdict::inconclusive;
}

bool is_blind(Ratio ratio, double threshold) {
  return judge(ratio, threshold) == Verdict::inconclusive &&
         std::max(detectable_ratio(ratio, threshold), ratio.high) > kGlaringRatio;
}

bool settle_unless_timed(ComparedRow& row, const Match& match, const Comparison& comparison) {
  const auto state = [](const std::optional<Row>& side) {
    return side ? side->state : Row::State::skipped;
  };
  const Row::State before = state(row.old_row);
  const Row::State after = state(row.new_row);
  if (row.old_row && row.new_row && before == Row::State::measured && before == after) {
    const bool same_text = have_one_text(*row.old_row, *row.new_row, comparison);
    row.note =
        fmt::format("{}", fmt::join(accuracy_losses(*row.old_row, *row.new_row, same_text), "; "));
    row.error_grew = !row.note.empty();
    if (!same_text && row.old_row->counter("perplexity")) {
      row.add_note(
          "the texts differ, so the model's accuracy is not compared; give both the same --tokens");
    }
    return true;
  }

  note_state(row, "old", row.old_row);
  note_state(row, "new", row.new_row);
  if (after == Row::State::failed) {
    row.verdict = Verdict::failed;
  } else if (match.ambiguous ||
             (row.old_row && row.new_row && (row.old_row->ambiguous || row.new_row->ambiguous))) {
    row.verdict = Verdict::inconclusive;
    row.blind = true;
    if (row.note.empty()) row.note = "its name, without run settings, matches more than one way";
  } else if (!row.new_row || before == Row::State::measured) {
    row.verdict = Verdict::removed;
    row.blind = row.new_row.has_value();  // It is still there, and might take any time.
  } else if (!row.old_row || after == Row::State::measured) {
    row.verdict = Verdict::added;
  } else {
    row.verdict = Verdict::inconclusive;
  }
  return false;
}

void conclude(Comparison& comparison) {
  for (ComparedRow& row : comparison.rows) {
    row.blind |= row.ratio && is_blind(*row.ratio, comparison.threshold);
  }
  sort_worst_first(comparison.rows);

  std::vector<std::string>& notes = comparison.notes;
  if (const std::string rows = name_rows(comparison.rows, is_mended); !rows.empty()) {
    notes.insert(
        notes.begin(),
        fmt::format("Only the old side failed in {}, so there is no time to compare with.", rows));
  }
  if (const std::string rows = name_rows(comparison.rows, std::mem_fn(&ComparedRow::blind));
      !rows.empty()) {
    notes.insert(notes.begin(), fmt::format("This comparison could not have seen a {:g}x change in "
                                            "{}.",
                                            kGlaringRatio, rows));
  }
}

Summary summarize(const Comparison& comparison) {
  Summary summary;
  std::vector<double> logs;
  std::vector<double> detectable;
  for (const ComparedRow& row : comparison.rows) {
    ++summary.counts[static_cast<std::size_t>(row.verdict)];
    summary.errors_grown += row.error_grew ? 1 : 0;
    summary.blind += row.blind ? 1 : 0;
    if (!row.ratio) continue;
    logs.push_back(std::log(row.ratio->value));
    detectable.push_back(detectable_ratio(*row.ratio, comparison.threshold) - 1);
  }
  const auto fail_for = [&](std::size_t rows, const char* what) {
    if (rows > 0)
      summary.failures.push_back(fmt::format("{} row{} {}", rows, rows == 1 ? "" : "s", what));
  };
  fail_for(summary.count(Verdict::failed), "failed");
  fail_for(summary.count(Verdict::slower), "slower");
  fail_for(summary.errors_grown, "less accurate");
  fail_for(comparison.strict ? summary.blind : 0, "blind");
  fail_for(comparison.strict ? summary.count(Verdict::removed) : 0, "only on the old side");
  if (!comparison.new_side_finished) summary.failures.emplace_back("the new run did not finish");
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
  std::unordered_map<std::string, std::size_t> new_stems;
  for (const std::size_t i : unmatched) ++new_stems[without_run_settings(new_names[i])];
  std::optional<InputError> ambiguity;
  for (const std::size_t i : unmatched) {
    const std::string stem = without_run_settings(new_names[i]);
    const std::vector<std::size_t>& candidates = by_stem[stem];
    if (candidates.size() == 1 && new_stems[stem] == 1) {
      matches[candidates[0]] = {stem, candidates[0], i};
      continue;
    }
    matches.push_back({new_names[i], std::nullopt, i, !candidates.empty()});
    if (candidates.empty()) continue;
    for (const std::size_t candidate : candidates) matches[candidate].ambiguous = true;
    ambiguity =
        InputError((candidates.size() > 1 ? comparison.old_side : comparison.new_side).label,
                   fmt::format("ambiguous names: several could match '{}'", stem));
  }

  if (matches.size() == old_names.size() + new_names.size()) {
    throw ambiguity.value_or(
        InputError(fmt::format("{} and {} have no benchmark in common", comparison.old_side.label,
                               comparison.new_side.label)));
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
