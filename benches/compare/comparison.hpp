// What every mode produces: matched rows, their verdicts, and a summary.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runs/run.hpp"
#include "support/statistics.hpp"

namespace qkern::compare {

using bench::Ratio;  // new time over old

// All intervals of one comparison hold together with probability 1 - kFamilyAlpha.
inline constexpr double kFamilyAlpha = 0.05;

// Worst first, which is the order of the reports.
enum class Verdict { failed, slower, inconclusive, removed, added, same, faster };
inline constexpr std::array<std::string_view, 7> kVerdictNames{
    "failed", "slower", "inconclusive", "removed", "added", "same", "faster"};

inline std::string_view name_of(Verdict verdict) {
  return kVerdictNames[static_cast<std::size_t>(verdict)];
}

// `threshold` is a fraction. Only an interval wholly beyond it, or wholly within it, decides.
Verdict judge(Ratio ratio, double threshold);

// Whether an undecided row could be twice as slow, or could not have been called so.
bool is_blind(Ratio ratio, double threshold);

struct ComparedRow {
  std::string name;
  std::optional<Row> old_row;
  std::optional<Row> new_row;
  Verdict verdict = Verdict::inconclusive;
  std::optional<Ratio> ratio{};
  std::optional<double> drift{};  // the reference workload's new time over old
  std::string note{};
  bool error_grew = false;  // or another measure of accuracy got worse
  bool blind = false;       // a doubled time could have passed

  void add_note(const std::string& text) {
    note += (note.empty() || text.empty() ? "" : "; ") + text;
  }
};

struct Match {
  std::string name;
  std::optional<std::size_t> old_index;
  std::optional<std::size_t> new_index;
  bool ambiguous = false;  // it has no partner because it could have several, or is one of several
};

struct Comparison;

// Settles what needs no statistics: added, removed, skipped and failed rows, and worse accuracy.
// Returns whether both sides have a time, so that the caller still has to judge the row.
bool settle_unless_timed(ComparedRow& row, const Match& match, const Comparison& comparison);

struct Side {
  std::string label;
  Context context{};
};

struct Comparison {
  Side old_side;
  Side new_side;
  std::string method{};
  double threshold = 0;
  std::vector<std::string> notes{};
  std::vector<ComparedRow> rows{};
  bool strict = false;  // a blind row fails the comparison, and so does one that was removed
  bool new_side_finished = true;
};

// Once every row has its verdict: marks the blind rows, puts the notes on those and on mended rows
// first, and sorts the rows.
void conclude(Comparison& comparison);

struct Summary {
  std::array<std::size_t, kVerdictNames.size()> counts{};
  std::size_t matched = 0;
  std::size_t errors_grown = 0;
  std::size_t blind = 0;
  std::vector<std::string> failures;  // why the comparison fails, such as "2 slower"
  std::optional<double> geometric_mean;
  std::optional<double> detectable_change;  // the least slowdown called slower, in the median row

  std::size_t count(Verdict verdict) const { return counts[static_cast<std::size_t>(verdict)]; }
  bool passed() const { return failures.empty(); }
};

Summary summarize(const Comparison& comparison);

// Pairs equal names, then those that differ only in run settings such as "/repeats:5". Throws if
// that leaves no pair.
std::vector<Match> match_names(const std::vector<std::string>& old_names,
                               const std::vector<std::string>& new_names,
                               const Comparison& comparison);

// Throws if the runs name different CPU models, unless that is allowed; returns it as a note.
std::vector<std::string> check_cpu_models(const std::vector<Side>& runs, bool allow_different);

// Notes on what else differs between two sets of runs: instruction set, compiler and the like.
std::vector<std::string> describe_differences(const std::vector<Side>& old_runs,
                                              const std::vector<Side>& new_runs);

/// The same differences among runs that are merged into one time.
std::vector<std::string> describe_mixture(const std::vector<Side>& runs);

}  // namespace qkern::compare
