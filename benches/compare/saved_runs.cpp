#include "compare/saved_runs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <ctime>
#include <map>
#include <unordered_map>
#include <utility>

namespace qkern::compare {
namespace {

// How far a row may move between two launches of one program, as a logarithm. The samples of a
// launch share its memory layout and its neighbours, so they cannot show this. The smaller figure
// is for a machine that the reference workload shows to be steady.
const double kUnseenDrift = std::log(1.25);
constexpr double kSteadyFactor = 1.15;
const double kSteadyDrift = std::log(kSteadyFactor);

// A busy neighbour slows some rows more than the reference workload: 2.4 times against 1.7 has been
// measured. This is the power of the workload's change that a row is allowed.
constexpr double kMostSensitivity = 1.5;

// A few runs can agree by chance. So a row's variance between runs is raised towards that of the
// other rows, which count as this many degrees of freedom at most.
constexpr double kBorrowedFreedom = 4;

std::vector<Side> sides_of(const std::vector<Run>& runs) {
  std::vector<Side> sides;
  sides.reserve(runs.size());
  for (const Run& run : runs) sides.push_back({run.source, run.context});
  return sides;
}

std::vector<std::string> names_of(const std::vector<Series>& all) {
  std::vector<std::string> names;
  names.reserve(all.size());
  for (const Series& series : all) names.push_back(series.name);
  return names;
}

std::vector<double> log_times(const Series& series) {
  std::vector<double> logs;
  for (const Row* row : series.rows) {
    if (row->measured()) logs.push_back(std::log(row->time_ns));
  }
  return logs;
}

double standard_error(const Row& row) {
  return row.spread / std::sqrt(static_cast<double>(std::max<std::size_t>(row.samples, 1)));
}

// Real time beyond CPU time usually went to other processes. The reference workload is too brief
// to show that.
double change_in_waiting(const Row& before, const Row& after) {
  if (!before.cpu_ns || !after.cpu_ns || has_own_clock(before.name) || has_own_clock(after.name))
    return 1;
  return (after.time_ns / *after.cpu_ns) / (before.time_ns / *before.cpu_ns);
}

// How far passing disturbances moved the ratio, going by each side's best slice. They may excuse
// any slowdown, but are not trusted to have hidden a large one.
double change_in_disturbance(const Row& before, const Row& after) {
  const auto of = [](const Row& row) {
    const auto found = row.counters.find("mean_over_best");
    return found != row.counters.end() && std::isfinite(found->second) ? found->second : 0;
  };
  return of(before) > 0 && of(after) > 0 ? std::max(of(after) / of(before), 1 / kSteadyFactor) : 1;
}

// A row whose two sides both have times.
struct TimedRow {
  std::size_t position;
  std::vector<double> old_logs;  // one for each run
  std::vector<double> new_logs;
  double ratio;
  double standard_error;
  double disturbance;
  std::vector<double> excuses{};  // factors by which the machine alone may have moved the ratio
};

// How far the runs of each side lie from that side's mean.
struct Scatter {
  double squares = 0;
  double freedom = 0;

  void add(const TimedRow& row) {
    for (const std::vector<double>* logs : {&row.old_logs, &row.new_logs}) {
      const auto own_freedom = static_cast<double>(logs->size() - 1);
      squares += std::pow(bench::standard_deviation(*logs), 2) * own_freedom;
      freedom += own_freedom;
    }
  }
};

// The margin for the drift that the runs themselves show; 0 with one run a side.
double shown_margin(const TimedRow& row, const Scatter& all_rows, double alpha) {
  Scatter own;
  own.add(row);
  if (own.freedom == 0) return 0;
  const double borrowed = std::min(kBorrowedFreedom, all_rows.freedom - own.freedom);
  const double variance = std::max(
      own.squares / own.freedom,
      (own.squares + borrowed * all_rows.squares / all_rows.freedom) / (own.freedom + borrowed));
  const double weight =
      1 / static_cast<double>(row.old_logs.size()) + 1 / static_cast<double>(row.new_logs.size());
  return bench::t_critical_value(alpha, own.freedom + borrowed) * std::sqrt(variance * weight);
}

// `launch_drift` is how far the row may have moved for reasons that nothing here measured.
Ratio bound_ratio(const TimedRow& row, double launch_drift, const Scatter& all_rows, double alpha) {
  const bench::Estimate assumed{
      std::log(row.ratio / row.disturbance),
      std::hypot(launch_drift, bench::normal_critical_value(alpha) * row.standard_error)};
  const bench::Estimate welch = bench::difference_of_means(row.old_logs, row.new_logs, alpha);
  const bench::Estimate shown{welch.value, shown_margin(row, all_rows, alpha)};
  // Welch's interval for two or three runs is so wide that it would hide a doubling. The assumed
  // drift stands in for it, unless the runs show more.
  const bench::Estimate& cautious = shown.margin > assumed.margin ? shown : assumed;
  Ratio ratio = bench::ratio_from_log(welch.margin < cautious.margin ? welch : cautious);
  // Each excuse may hold fully, partly or not at all: cover every case.
  for (const double factor : row.excuses) (factor > 1 ? ratio.low : ratio.high) /= factor;
  ratio.low = std::min(ratio.low, row.ratio);
  ratio.high = std::max(ratio.high, row.ratio);
  ratio.value = row.ratio;
  return ratio;
}

// Whether qkern, against which a race's rows are paired, was the same code in every run.
bool have_one_baseline(const std::vector<Side>& runs) {
  return std::ranges::all_of(
      std::array{"commit", "isa", "compiler", "compiler_flags", "cpu_model"}, [&](const char* key) {
        return std::ranges::all_of(runs, [&](const Side& run) {
          return value_of(run.context, key) == value_of(runs[0].context, key);
        });
      });
}

// Each side's ratio to the baseline has cancelled its own drift, which the two times have not.
void use_paired_ratios(ComparedRow& row, double alpha) {
  const auto paired = [](const std::optional<Row>& side) -> std::optional<bench::Estimate> {
    const double ratio = side ? side->counter("ratio").value_or(0) : 0;
    const double high = side ? side->counter("ratio_high").value_or(0) : 0;
    if (!(ratio > 1e-100 && high >= ratio && high < 1e100)) return std::nullopt;
    return bench::Estimate{std::log(ratio), std::log(high / ratio)};
  };
  const std::optional<bench::Estimate> before = paired(row.old_row);
  const std::optional<bench::Estimate> after = paired(row.new_row);
  if (!before || !after) return;
  // Their intervals are each at 95%, and this one must hold together with every other row's.
  const double widening = bench::normal_critical_value(alpha) / bench::normal_critical_value(0.05);
  row.ratio = bench::ratio_from_log(
      {after->value - before->value, widening * std::hypot(before->margin, after->margin)});
  row.add_note(fmt::format("by its time over qkern's: {:.2f}x, then {:.2f}x",
                           std::exp(before->value), std::exp(after->value)));
}

void align_thread_times(std::initializer_list<SavedRuns*> all) {
  std::vector<Run*> runs;
  for (SavedRuns* saved : all) {
    for (Run& run : saved->runs) runs.push_back(&run);
  }
  for (Run* run : runs) {
    for (Row& row : run->rows) {
      double factor = 1;
      for (const Run* other : runs)
        factor = std::max(factor, thread_factor(row, run->context, other->context));
      row.time_ns *= factor;
    }
  }
}

std::string count_runs(const SavedRuns& saved) {
  return fmt::format("{} saved run{}", saved.runs.size(), saved.runs.size() == 1 ? "" : "s");
}

void note_unfinished(const SavedRuns& saved, std::vector<std::string>& notes) {
  for (const Run& run : saved.runs) {
    if (!run.finished) notes.push_back(unfinished_note(run));
  }
}

std::time_t start_time(const Run& run) {
  std::string date = value_of(run.context, "date");
  std::replace(date.begin(), date.end(), 'T', ' ');
  std::tm parts{};
  const char* zone = strptime(date.c_str(), "%F %T", &parts);
  if (zone == nullptr) return 0;
  strptime(zone + std::strspn(zone, ".0123456789"), "%z", &parts);  // none: take it as UTC
  const long zone_offset = parts.tm_gmtoff;                         // timegm clears it
  return timegm(&parts) - zone_offset;
}

}  // namespace

Comparison compare_saved(SavedRuns old_runs, SavedRuns new_runs, double threshold,
                         bool allow_different_cpus) {
  align_thread_times({&old_runs, &new_runs});
  Comparison result{.old_side = {old_runs.label, old_runs.runs.at(0).context},
                    .new_side = {new_runs.label, new_runs.runs.at(0).context},
                    .method = count_runs(old_runs) + " against " + count_runs(new_runs),
                    .threshold = threshold};
  std::vector<Side> sides = sides_of(old_runs.runs);
  const std::vector<Side> new_sides = sides_of(new_runs.runs);
  std::vector<std::string> differences = describe_differences(sides, new_sides);
  if (differences.empty()) differences = describe_mixture(new_sides);
  sides.insert(sides.end(), new_sides.begin(), new_sides.end());
  result.notes = check_cpu_models(sides, allow_different_cpus);
  result.notes.insert(result.notes.end(), differences.begin(), differences.end());

  note_unfinished(old_runs, result.notes);
  note_unfinished(new_runs, result.notes);
  result.new_side_finished = std::ranges::all_of(new_runs.runs, &Run::finished);
  const bool same_baseline = have_one_baseline(sides);

  const std::vector<Series> before = group_by_name(old_runs.runs);
  const std::vector<Series> after = group_by_name(new_runs.runs);
  std::vector<TimedRow> timed;
  std::vector<double> log_drifts;
  for (const Match& match : match_names(names_of(before), names_of(after), result)) {
    const Series* old_series = match.old_index ? &before[*match.old_index] : nullptr;
    const Series* new_series = match.new_index ? &after[*match.new_index] : nullptr;
    const Row old_row = old_series != nullptr ? merge(old_series->rows) : Row{};
    const Row new_row = new_series != nullptr ? merge(new_series->rows) : Row{};
    ComparedRow row{match.name, match.old_index ? std::optional(old_row) : std::nullopt,
                    match.new_index ? std::optional(new_row) : std::nullopt};
    if (settle_unless_timed(row, match, result)) {
      timed.push_back({result.rows.size(), log_times(*old_series), log_times(*new_series),
                       new_row.time_ns / old_row.time_ns,
                       std::hypot(standard_error(old_row), standard_error(new_row)),
                       change_in_disturbance(old_row, new_row)});
      if (old_row.reference_ns && new_row.reference_ns) {
        row.drift = *new_row.reference_ns / *old_row.reference_ns;
        log_drifts.push_back(std::log(*row.drift));
        timed.back().excuses = {std::pow(*row.drift, kMostSensitivity),
                                change_in_waiting(old_row, new_row)};
      }
    }
    result.rows.push_back(std::move(row));
  }

  double seen_drift = kUnseenDrift;
  if (!log_drifts.empty()) {
    const double unsteadiness = bench::robust_deviation(log_drifts);
    seen_drift = std::min(kUnseenDrift, std::hypot(kSteadyDrift, 3 * unsteadiness));
    result.notes.push_back(fmt::format(
        "Machine drift: the reference workload moved by {:+.1f}%, give or take {:.1f}% from row to "
        "row. The intervals allow for it.",
        100 * std::expm1(bench::median(log_drifts)), 100 * unsteadiness));
  }
  const double alpha = kFamilyAlpha / static_cast<double>(timed.size());
  Scatter scatter;
  for (const TimedRow& times : timed) scatter.add(times);
  bool any_inconclusive = false;
  for (const TimedRow& times : timed) {
    ComparedRow& row = result.rows[times.position];
    row.ratio = bound_ratio(times, row.drift ? seen_drift : kUnseenDrift, scatter, alpha);
    if (same_baseline) use_paired_ratios(row, alpha);
    row.verdict = judge(*row.ratio, threshold);
    any_inconclusive |= row.verdict == Verdict::inconclusive;
  }
  if (any_inconclusive) {
    result.notes.emplace_back(
        "Saved runs cannot tell a small change from the drift between launches. To settle the "
        "inconclusive rows, use --commits or --binaries, or give more runs a side.");
  }
  conclude(result);
  return result;
}

History make_history(SavedRuns saved, bool allow_different_cpus) {
  align_thread_times({&saved});
  History history{.label = saved.label,
                  .notes = check_cpu_models(sides_of(saved.runs), allow_different_cpus)};
  note_unfinished(saved, history.notes);
  std::multimap<std::time_t, const Run*> by_date;
  for (const Run& run : saved.runs) by_date.emplace(start_time(run), &run);
  history.is_dated = saved.runs.size() == 1 || !by_date.contains(0);

  std::vector<std::vector<Run>> runs_of_commit;
  for (const auto& [date, run] : by_date) {
    std::string commit = value_of(run->context, "commit");
    if (commit.empty() || commit == "unknown") commit = std::filesystem::path(run->source).stem();
    const auto position =
        static_cast<std::size_t>(std::find(history.commits.begin(), history.commits.end(), commit) -
                                 history.commits.begin());
    if (position == history.commits.size()) {
      history.commits.push_back(commit);
      runs_of_commit.emplace_back();
    }
    runs_of_commit[position].push_back(*run);
  }

  std::unordered_map<std::string, std::size_t> positions;
  for (std::size_t commit = 0; commit < runs_of_commit.size(); ++commit) {
    for (const Series& series : group_by_name(runs_of_commit[commit])) {
      const auto [position, is_new] = positions.try_emplace(series.name, history.benchmarks.size());
      if (is_new) history.benchmarks.push_back({series.name, {}});
      std::vector<std::optional<Row>>& rows = history.benchmarks[position->second].rows;
      rows.resize(runs_of_commit.size());
      rows[commit] = merge(series.rows);
    }
    const auto note_all = [&](const std::vector<std::string>& notes) {
      for (const std::string& note : notes)
        history.notes.push_back(fmt::format("At {}: {}", history.commits[commit], note));
    };
    const std::vector<Side> sides = sides_of(runs_of_commit[commit]);
    note_all(describe_mixture(sides));
    if (commit > 0) note_all(describe_differences(sides_of(runs_of_commit[commit - 1]), sides));
  }
  return history;
}

}  // namespace qkern::compare
