#include "compare/trial.hpp"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <thread>
#include <utility>

namespace qkern::compare {
namespace {

// A suite's own MinTime, Iterations or Repetitions override the flags that keep readings brief.
// Past the first of these a round has the fewest readings; past the second, one a side. The third
// is Google Benchmark's usual length, so such a reading is a plain run already.
constexpr process::Seconds kCostlyReading{0.003};
constexpr process::Seconds kLongReading{0.25};
constexpr process::Seconds kPlainReading{0.5};

// Starting a program costs more than a brief reading, so rows that are this quick share launches.
constexpr process::Seconds kLongestSharedReading{0.02};
constexpr process::Seconds kLongestSharedWarmUp{2};

constexpr auto kThreadsSettle = std::chrono::milliseconds(5);

// Plain runs agree if their ratio is within the first factor of the brief readings', and their
// times within the last of those readings' middle 80%. Runs on different cores have different
// neighbours, which could hide a cost, so they must be nearer. Noise seldom spoils three attempts,
// but a real cost spoils them all.
constexpr double kRatioAgreement = 1.15;
constexpr double kHurriedRatioAgreement = 1.07;
constexpr double kTimeAgreement = 1.3;
constexpr std::size_t kMostAttempts = 3;

bool sets_its_own_length(const std::string& name) {
  return name.find("/min_time:") != std::string::npos ||
         name.find("/iterations:") != std::string::npos;
}

}  // namespace

bool Trial::Track::read(int cpu, Length length) {
  Reading reading = subject->measure(name, cpu, length);
  latest = std::move(reading.row);
  timing = reading.timing;
  is_cpu_time = reading.is_cpu_time;
  // Idle workers spin for a while, which would slow the other program.
  if (reading.threaded) std::this_thread::sleep_for(kThreadsSettle);
  return reading.threaded;
}

// Builds the row's inputs, unpinned because new threads inherit the pinning. Setting up may use
// threads where the row does not, so a threaded reading is checked once more. A long reading needs
// no warming up, and counts as it is.
bool Trial::Track::warm_up_finds_threads() {
  return read(Subject::kAnyCpu) && usable() && (timing > kLongReading || read(Subject::kAnyCpu));
}

Trial::Trial(Match match, Subject& old_program, Subject& new_program) : match_(std::move(match)) {
  if (match_.old_index) tracks_[0] = {&old_program, old_program.names()[*match_.old_index]};
  if (match_.new_index) tracks_[1] = {&new_program, new_program.names()[*match_.new_index]};
}

std::optional<double> Trial::latest_ns(std::size_t side) const {
  const Track& track = tracks_.at(side);
  if (!track.latest || !track.usable()) return std::nullopt;
  return track.latest->time_ns * thread_factor(*track.latest, track.subject->context(),
                                               tracks_.at(1 - side).subject->context());
}

void Trial::measure(int cpu) {
  if (readings_ == Readings::plain) {
    if (const auto times = take_paired_plain_runs()) add_plain_round(*times);
    return;
  }
  const bool resident = std::ranges::all_of(tracks_, [](const Track& track) {
    return track.subject == nullptr || track.subject->is_resident();
  });
  const bool warms_up = resident || (rounds() == 0 && !can_share_);
  const auto start = std::chrono::steady_clock::now();
  bool threaded = false;
  for (const std::size_t side : {opening_side(), 1 - opening_side()}) {
    if (warms_up && tracks_[side].subject != nullptr)
      threaded |= tracks_[side].warm_up_finds_threads();
  }
  if (!usable()) return;
  threaded_ |= threaded;
  if (std::ranges::all_of(tracks_, [](const Track& track) {
        return track.timing >= kPlainReading || sets_its_own_length(track.name);
      })) {
    readings_ = Readings::confirmed;
  }
  if (!resident && warms_up) {
    can_share_ = timing() <= kLongestSharedReading &&
                 std::chrono::steady_clock::now() - start <= kLongestSharedWarmUp;
    if (can_share_) return;
  }

  const bool is_long = timing() > kLongReading;
  const auto reader = [&](std::size_t side) {
    const bool has_reading = warms_up && tracks_[side].timing > kLongReading;
    return [this, side, has_reading, cpu = threaded || is_long ? Subject::kAnyCpu : cpu] {
      if (!has_reading) tracks_[side].read(cpu);
      return latest_ns(side);
    };
  };
  bench::RoundLength length;
  if (!resident || threaded || timing() > kCostlyReading) length.most = length.fewest;
  if (is_long) length.most = 2;
  alternation_.add_round(reader(0), reader(1), length);
}

void Trial::measure_together(std::vector<Trial*> batch) {
  std::map<const Trial*, std::vector<double>> times;
  std::size_t side = batch[0]->opening_side();
  for (std::size_t turn = 0; turn < bench::RoundLength().fewest && !batch.empty(); ++turn) {
    std::vector<std::string> names;
    names.reserve(batch.size());
    for (const Trial* trial : batch) names.push_back(trial->tracks_[side].name);
    const std::vector<Reading> readings = batch[0]->tracks_[side].subject->measure_together(names);
    for (std::size_t i = 0; i < batch.size(); ++i) {
      batch[i]->tracks_[side].latest = readings[i].row;
      batch[i]->tracks_[side].is_cpu_time = readings[i].is_cpu_time;
      times[batch[i]].push_back(batch[i]->latest_ns(side).value_or(0));
    }
    std::erase_if(batch, [](const Trial* trial) { return !trial->usable(); });
    side = 1 - side;
  }
  for (Trial* trial : batch) trial->alternation_.add_round(times[trial]);
}

void Trial::confirm(bool hurried) {
  hurried &=
      !std::exchange(was_attempted_, true) && !threaded_ && std::thread::hardware_concurrency() > 1;
  const auto times = hurried ? take_plain_runs(true, Subject::kAnyCpu) : take_paired_plain_runs();
  if (!times) return;
  if (agrees_with(*times, hurried ? kHurriedRatioAgreement : kRatioAgreement)) {
    readings_ = Readings::confirmed;
    return;
  }
  if (!hurried) disagreeing_runs_.push_back(*times);
  if (disagreeing_runs_.size() < kMostAttempts) return;
  readings_ = Readings::plain;
  can_share_ = false;
  alternation_ = {};
  for (const auto& runs : disagreeing_runs_) add_plain_round(runs);
}

// Two runs that share a core take turns every few milliseconds, so noise hits both alike. Only CPU
// time leaves out the other's turns; any other row has its runs one after the other.
std::optional<std::array<double, 2>> Trial::take_paired_plain_runs() {
  const auto can_share_a_core = [&] { return std::ranges::all_of(tracks_, &Track::is_cpu_time); };
  if (!threaded_ && can_share_a_core()) {
    const auto times = take_plain_runs(true, sched_getcpu());
    if (!times || can_share_a_core()) return times;
  }
  return take_plain_runs(false, Subject::kAnyCpu);
}

std::optional<std::array<double, 2>> Trial::take_plain_runs(bool at_once, int cpu) {
  for (const Track& track : tracks_) {
    if (at_once) track.subject->begin_plain(track.name, cpu);
  }
  for (const std::size_t side : {opening_side(), 1 - opening_side()})
    tracks_[side].read(Subject::kAnyCpu, Length::plain);
  const std::optional<double> before = latest_ns(0);
  const std::optional<double> after = latest_ns(1);
  return before && after ? std::optional(std::array{*before, *after}) : std::nullopt;
}

bool Trial::agrees_with(const std::array<double, 2>& plain_ns, double ratio_limit) const {
  const auto is_among = [](double time, const std::vector<double>& brief) {
    return time >= bench::quantile(brief, 0.1) / kTimeAgreement &&
           time <= bench::quantile(brief, 0.9) * kTimeAgreement;
  };
  return is_among(plain_ns[0], alternation_.baseline_ns()) &&
         is_among(plain_ns[1], alternation_.candidate_ns()) &&
         std::abs(std::log(plain_ns[1] / plain_ns[0] / alternation_.ratio().value)) <=
             std::log(ratio_limit);
}

void Trial::add_plain_round(const std::array<double, 2>& plain_ns) {
  alternation_.add_round(std::array{plain_ns[opening_side()], plain_ns[1 - opening_side()]});
}

ComparedRow Trial::result(const Comparison& comparison, double alpha) const {
  const auto with_median = [](std::optional<Row> row, const std::vector<double>& times) {
    if (row && row->measured() && !times.empty()) {
      row->time_ns = bench::median(times);
      row->samples = times.size();
    }
    return row;
  };
  ComparedRow row{match_.name, with_median(tracks_[0].latest, alternation_.baseline_ns()),
                  with_median(tracks_[1].latest, alternation_.candidate_ns())};
  if (!settle_unless_timed(row, match_, comparison)) return row;
  row.ratio = ratio(alpha);
  row.verdict = judge(*row.ratio, comparison.threshold);
  if (readings_ == Readings::plain)
    row.add_note("timed in plain runs, as brief readings gave other times");
  if (readings_ == Readings::unconfirmed && row.verdict != Verdict::slower) {
    row.verdict = Verdict::inconclusive;
    row.blind = true;
    row.add_note("no plain run has confirmed its brief readings");
  }
  return row;
}

}  // namespace qkern::compare
