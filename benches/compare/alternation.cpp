#include "compare/alternation.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <functional>
#include <random>
#include <utility>

#include "compare/trial.hpp"
#include "support/progress.hpp"

namespace qkern::compare {
namespace {

using Clock = std::chrono::steady_clock;

// A row is judged only after these numbers of launches, and once more if the budget runs out.
// Each look is a chance of a false alarm, so each takes its share of alpha.
constexpr std::array<std::size_t, 8> kLooks{6, 10, 15, 21, 31, 51, 91, 161};
constexpr double kLookCount = kLooks.size() + 1;

// More rows in one launch would put a row's two readings far apart in time.
constexpr std::size_t kRowsInALaunch = 10;

// A budget too small for the first look must not pass a row that seems this much slower.
constexpr double kSuspiciousRatio = 1.25;
constexpr process::Seconds kOvertime{20};

// No row passes without a plain run. Those take this much of the default budget at most, and
// extend it by the rest, so that a suite of any size can pass.
constexpr process::Seconds kPlainShare = kDefaultBudget / 2;

struct ScheduledTrial : Trial {
  using Trial::Trial;

  process::Seconds round_took{};
  bool decided = false;
};
using Trials = std::vector<ScheduledTrial*>;

class Schedule {
 public:
  Schedule(Subject& old_program, Subject& new_program, const std::vector<Match>& matches,
           const AlternationOptions& options)
      : programs_{&old_program, &new_program},
        options_(options),
        deadline_(Clock::now() + options.budget.value_or(kDefaultBudget)) {
    double shared = 0;
    for (const Match& match : matches) {
      trials_.emplace_back(match, old_program, new_program);
      shared += match.old_index && match.new_index ? 1 : 0;
    }
    alpha_ = kFamilyAlpha / shared / kLookCount;
  }

  // Returns the most rounds that a row got.
  std::size_t run() {
    while (take_next_step()) {
    }
    run_overtime();
    std::size_t rounds = 0;
    for (const Trial& trial : trials_) rounds = std::max(rounds, trial.rounds());
    return rounds;
  }

  std::vector<ComparedRow> rows(const Comparison& comparison) const {
    std::vector<ComparedRow> rows;
    for (const Trial& trial : trials_) rows.push_back(trial.result(comparison, alpha_));
    return rows;
  }

  bool out_of_time() const { return Clock::now() >= deadline_; }
  bool went_into_overtime() const { return overtime_; }

 private:
  // What would fail the comparison for want of readings comes first.
  bool take_next_step() {
    const auto seems_slower = [&](const Trial& trial) {
      return judge(trial.ratio(alpha_), options_.threshold) == Verdict::slower;
    };
    // One that seems much slower will probably be called so, and then needs no plain run to fail.
    const auto may_pass = [&](const Trial& trial) {
      return !seems_slower(trial) && trial.ratio(alpha_).value < kSuspiciousRatio;
    };
    const auto is_unsettled = [&](const Trial& trial) {
      return is_blind(trial.ratio(alpha_), options_.threshold);
    };
    // Shared evenly, the budget leaves a noisy machine's intervals too wide to prove a few percent.
    const auto leans_slower = [&](const Trial& trial) {
      return trial.ratio(alpha_).value > 1 + options_.threshold;
    };
    const auto always = [](const Trial&) { return true; };
    if (launch([](const Trial& trial) { return trial.rounds() == 0; })) return true;
    if (out_of_time()) return !options_.budget && confirm(may_pass, true);
    return launch([](const Trial& trial) { return trial.rounds() < kLooks.front(); }) ||
           confirm(may_pass, true) || launch(is_unsettled) || launch(leans_slower) ||
           confirm(always, false) || launch(always);
  }

  // Takes the suspicious rows as far as the first look, if they fit into the overtime.
  void run_overtime() {
    deadline_ += kOvertime;
    while (launch([&](const ScheduledTrial& trial) {
      return trial.rounds() < kLooks.front() && trial.ratio(alpha_).value >= kSuspiciousRatio &&
             Clock::now() + trial.round_took <= deadline_;
    })) {
      overtime_ = true;
    }
    deadline_ -= kOvertime;
  }

  void charge_plain_runs(process::Seconds took) {
    if (options_.budget) return;
    plain_time_ += took;
    deadline_ += std::clamp(plain_time_ - kPlainShare, process::Seconds(0), took);
  }

  // Makes one attempt for each unconfirmed row that is wanted. Returns whether there was any.
  bool confirm(const std::function<bool(const Trial&)>& is_wanted, bool is_needed) {
    const bool extends_budget = is_needed && !options_.budget;
    bool any = false;
    for (ScheduledTrial& trial : trials_) {
      if (!trial.usable() || trial.readings() != Trial::Readings::unconfirmed || !is_wanted(trial))
        continue;
      if (out_of_time() && !extends_budget) break;
      any = true;
      show_progress("Plain runs");
      const auto start = Clock::now();
      trial.confirm(hurry_credit_ > 0);
      if (hurry_credit_ > 0)
        hurry_credit_ += trial.readings() == Trial::Readings::confirmed ? 1 : -1;
      trial.decided =
          !trial.usable() || (trial.decided && trial.readings() != Trial::Readings::plain);
      if (is_needed) charge_plain_runs(Clock::now() - start);
    }
    for (Subject* program : programs_) program->end_launch();
    return any;
  }

  // Adds a round to each undecided row that is wanted, and returns whether there was any. Each
  // launch has its own memory layout, which moves a row by more than its samples vary. So a launch
  // yields one value, and the interval is taken over launches.
  bool launch(const std::function<bool(const ScheduledTrial&)>& is_wanted) {
    Trials open;
    for (ScheduledTrial& trial : trials_) {
      if (!trial.decided && is_wanted(trial)) open.push_back(&trial);
    }
    std::shuffle(open.begin(), open.end(), random_);
    const int cpu = sched_getcpu();
    for (const Trials& batch : batches_of(open)) {
      if (batch[0]->rounds() > 0 && out_of_time()) continue;
      show_progress(fmt::format("Launch {}", batch[0]->rounds() + 1));
      const auto start = Clock::now();
      if (batch.size() == 1) {
        batch[0]->measure(cpu);
      } else {
        Trial::measure_together({batch.begin(), batch.end()});
      }
      const process::Seconds took = Clock::now() - start;
      // A hang must not cost the other rows their time.
      if (!std::ranges::all_of(batch, &Trial::usable)) {
        deadline_ += took;
      } else if (batch[0]->readings() == Trial::Readings::plain &&
                 batch[0]->rounds() <= kLooks.front()) {
        charge_plain_runs(took);
      }
      for (ScheduledTrial* trial : batch) {
        trial->round_took = took;
        trial->decided = !trial->usable() || trial->rounds() == kLooks.back() ||
                         (std::ranges::binary_search(kLooks, trial->rounds()) &&
                          judge(trial->ratio(alpha_), options_.threshold) != Verdict::inconclusive);
      }
    }
    for (Subject* program : programs_) program->end_launch();
    return !open.empty();
  }

  static std::vector<Trials> batches_of(const Trials& open) {
    std::vector<Trials> batches;
    std::array<std::optional<std::size_t>, 2> filling;  // by the side that opens the round
    for (ScheduledTrial* trial : open) {
      if (!trial->can_share()) {
        batches.push_back({trial});
        continue;
      }
      std::optional<std::size_t>& batch = filling[trial->opening_side()];
      if (!batch || batches[*batch].size() == kRowsInALaunch) {
        batch = batches.size();
        batches.emplace_back();
      }
      batches[*batch].push_back(trial);
    }
    return batches;
  }

  void show_progress(const std::string& step) const {
    const auto is_open = [](const ScheduledTrial& trial) {
      return !trial.decided || (trial.usable() && trial.readings() == Trial::Readings::unconfirmed);
    };
    bench::show_progress(
        fmt::format("{}: {} of {} rows undecided, about {:.0f} s left", step,
                    std::ranges::count_if(trials_, is_open), trials_.size(),
                    std::max(0.0, std::ceil(process::Seconds(deadline_ - Clock::now()).count()))));
  }

  std::array<Subject*, 2> programs_;
  const AlternationOptions& options_;
  std::chrono::time_point<Clock, process::Seconds> deadline_;
  std::deque<ScheduledTrial> trials_;
  double alpha_ = 0;
  process::Seconds plain_time_{};
  int hurry_credit_ = 3;  // Hurried plain runs save time only while most of them agree.
  bool overtime_ = false;
  std::mt19937 random_{1};
};

}  // namespace

Comparison compare_alternating(Subject& old_program, Subject& new_program,
                               const AlternationOptions& options) {
  Comparison result{.old_side = {options.old_label},
                    .new_side = {options.new_label},
                    .threshold = options.threshold};
  const auto start = Clock::now();
  Schedule schedule(old_program, new_program,
                    match_names(old_program.names(), new_program.names(), result), options);
  const std::size_t launches = schedule.run();

  const bool resident = old_program.is_resident() && new_program.is_resident();
  result.method = fmt::format("{}, {} {}{} in {:.1f} s",
                              resident ? "resident, alternating" : "alternating launches", launches,
                              resident ? "launch" : "round",
                              launches == 1 ? ""
                              : resident    ? "es"
                                            : "s",
                              process::Seconds(Clock::now() - start).count());
  result.old_side.context = old_program.context();
  result.new_side.context = new_program.context();
  result.rows = schedule.rows(result);
  result.notes = check_cpu_models({result.old_side, result.new_side}, options.allow_different_cpus);
  for (std::string& note : describe_differences({result.old_side}, {result.new_side})) {
    result.notes.push_back(std::move(note));
  }
  if (schedule.out_of_time() && summarize(result).count(Verdict::inconclusive) > 0) {
    result.notes.emplace_back(
        "Time ran out before every row was decided. Raise --budget, or narrow the rows with "
        "--filter.");
  }
  if (schedule.went_into_overtime()) {
    result.notes.emplace_back("Rows that seemed much slower were measured past the budget.");
  }
  conclude(result);
  return result;
}

}  // namespace qkern::compare
