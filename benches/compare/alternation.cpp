#include "compare/alternation.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <random>
#include <thread>
#include <utility>

#include "support/alternation.hpp"
#include "support/progress.hpp"

namespace qkern::compare {
namespace {

using Clock = std::chrono::steady_clock;

// A row is judged only after these numbers of launches, and once more if the budget runs out.
// Each look is a chance of a false alarm, so each takes its share of alpha.
constexpr std::array<std::size_t, 8> kLooks{6, 10, 15, 21, 31, 51, 91, 161};
constexpr double kLookCount = kLooks.size() + 1;

// A suite's own MinTime, Iterations or Repetitions override the flags that keep readings short.
// Past the first of these a round has the fewest readings; past the second, one a side.
constexpr process::Seconds kCostlyReading{0.003};
constexpr process::Seconds kLongReading{0.25};

// Starting a program costs more than a short reading, so up to this many rows share a launch. More
// would put a row's two readings far apart in time.
constexpr std::size_t kRowsInALaunch = 10;
constexpr process::Seconds kLongestSharedReading{0.02};
constexpr process::Seconds kLongestSharedWarmUp{2};

// A budget too small for the first look must not pass a row that seems this much slower.
constexpr double kSuspiciousRatio = 1.25;
constexpr process::Seconds kOvertime{20};

constexpr auto kThreadsSettle = std::chrono::milliseconds(5);

// One side of one row.
struct Track {
  Subject* subject = nullptr;  // null if the row is missing on this side
  std::string name{};
  std::optional<Row> latest{};
  process::Seconds timing{};  // of the latest reading that was taken alone

  bool usable() const { return latest && latest->measured(); }
};

struct Trial {
  Match match;
  std::array<Track, 2> tracks{};  // old, new
  bench::Alternation readings{};  // a round for each launch
  process::Seconds round_took{};
  bool can_share = false;  // its first readings showed that it can share a launch with others
  bool decided = false;

  process::Seconds timing() const { return std::max(tracks[0].timing, tracks[1].timing); }
  bool usable() const { return tracks[0].usable() && tracks[1].usable(); }
};

class Schedule {
 public:
  Schedule(Subject& old_program, Subject& new_program, const std::vector<Match>& matches,
           const AlternationOptions& options)
      : programs_{&old_program, &new_program},
        options_(options),
        resident_(old_program.is_resident() && new_program.is_resident()),
        deadline_(Clock::now() + options.budget) {
    double shared = 0;
    for (const Match& match : matches) {
      trials_.push_back(
          {match, {track(old_program, match.old_index), track(new_program, match.new_index)}});
      shared += match.old_index && match.new_index ? 1 : 0;
    }
    alpha_ = kFamilyAlpha / shared / kLookCount;
  }

  // Returns the most rounds that a row got.
  std::size_t run() {
    std::vector<Trial*> open;
    open.reserve(trials_.size());
    for (Trial& trial : trials_) open.push_back(&trial);
    const auto is_unmeasured = [](const Trial* trial) { return trial->readings.rounds() == 0; };
    while (!open.empty() && (!out_of_time() || std::ranges::any_of(open, is_unmeasured))) {
      run_launch(open);
      std::erase_if(open, [](const Trial* trial) {
        return trial->decided || trial->readings.rounds() == kLooks.back();
      });
    }
    run_overtime(open);
    std::size_t rounds = 0;
    for (const Trial& trial : trials_) rounds = std::max(rounds, trial.readings.rounds());
    return rounds;
  }

  std::vector<ComparedRow> rows() const {
    std::vector<ComparedRow> rows;
    for (const Trial& trial : trials_) {
      ComparedRow row{trial.match.name, result_of(trial.tracks[0], trial.readings.baseline_ns()),
                      result_of(trial.tracks[1], trial.readings.candidate_ns())};
      if (settle_unless_timed(row, trial.match)) {
        row.ratio = trial.readings.ratio(alpha_);
        row.verdict = judge(*row.ratio, options_.threshold);
      }
      rows.push_back(std::move(row));
    }
    return rows;
  }

  bool out_of_time() const { return Clock::now() >= deadline_; }
  bool went_into_overtime() const { return overtime_; }

 private:
  static Track track(Subject& subject, std::optional<std::size_t> index) {
    return index ? Track{&subject, subject.names()[*index]} : Track{};
  }

  static std::optional<Row> result_of(const Track& track, const std::vector<double>& times) {
    std::optional<Row> row = track.latest;
    if (row && row->measured() && !times.empty()) {
      row->time_ns = bench::median(times);
      row->samples = times.size();
    }
    return row;
  }

  // Takes the suspicious rows as far as the first look, if they fit into the overtime.
  void run_overtime(std::vector<Trial*>& open) {
    std::erase_if(
        open, [](const Trial* trial) { return trial->readings.ratio().value < kSuspiciousRatio; });
    deadline_ += kOvertime;
    for (;; overtime_ = true) {
      std::erase_if(open, [&](const Trial* trial) {
        return trial->decided || trial->readings.rounds() >= kLooks.front() ||
               Clock::now() + trial->round_took > deadline_;
      });
      if (open.empty()) break;
      run_launch(open);
    }
    deadline_ -= kOvertime;
  }

  // Each launch has its own memory layout, which moves a row by more than its samples vary. So a
  // launch yields one value, and the interval is taken over launches.
  void run_launch(std::vector<Trial*>& open) {
    std::shuffle(open.begin(), open.end(), random_);
    cpu_ = sched_getcpu();
    std::size_t undecided = open.size();
    for (const std::vector<Trial*>& batch : batches_of(open)) {
      const std::size_t rounds = batch[0]->readings.rounds();
      if (rounds > 0 && out_of_time()) continue;
      bench::show_progress(fmt::format(
          "Launch {}: {} of {} rows undecided, at most {:.0f} s left", rounds + 1, undecided,
          trials_.size(),
          std::max(0.0, std::ceil(process::Seconds(deadline_ - Clock::now()).count()))));
      const auto start = Clock::now();
      if (batch.size() == 1) {
        measure_alone(*batch[0]);
      } else {
        measure_together(batch);
      }
      const process::Seconds took = Clock::now() - start;
      // A hang must not cost the other rows their time.
      if (!std::ranges::all_of(batch, &Trial::usable)) deadline_ += took;
      for (Trial* trial : batch) {
        trial->round_took = took;
        trial->decided =
            !trial->usable() ||
            (std::ranges::binary_search(kLooks, trial->readings.rounds()) &&
             judge(trial->readings.ratio(alpha_), options_.threshold) != Verdict::inconclusive);
        undecided -= trial->decided ? 1 : 0;
      }
    }
    for (Subject* program : programs_) program->end_launch();
  }

  std::vector<std::vector<Trial*>> batches_of(const std::vector<Trial*>& open) const {
    std::vector<std::vector<Trial*>> batches;
    std::array<std::optional<std::size_t>, 2> filling;  // by the side that opens the round
    for (Trial* trial : open) {
      if (!trial->can_share) {
        batches.push_back({trial});
        continue;
      }
      std::optional<std::size_t>& batch = filling[trial->readings.opening_side()];
      if (!batch || batches[*batch].size() == kRowsInALaunch) {
        batch = batches.size();
        batches.emplace_back();
      }
      batches[*batch].push_back(trial);
    }
    return batches;
  }

  // Returns whether the reading used other threads.
  static bool read(Track& track, int cpu) {
    Reading reading = track.subject->measure(track.name, cpu);
    track.latest = std::move(reading.row);
    track.timing = reading.timing;
    // Idle workers spin for a while, which would slow the other program.
    if (reading.threaded) std::this_thread::sleep_for(kThreadsSettle);
    return reading.threaded;
  }

  // Builds the row's inputs, unpinned because new threads inherit the pinning. Setting up may use
  // threads where the row does not, so a threaded reading is checked once more. A long reading
  // needs no warming up, and counts as it is.
  static bool warm_up_finds_threads(Track& track) {
    const bool threaded = read(track, Subject::kAnyCpu);
    return threaded && track.usable() &&
           (track.timing > kLongReading || read(track, Subject::kAnyCpu));
  }

  // Adds a round, unless the row turns out not to be usable, or to be better measured with others.
  void measure_alone(Trial& trial) const {
    const std::size_t first = trial.readings.opening_side();
    const bool warms_up = resident_ || (trial.readings.rounds() == 0 && !trial.can_share);
    const auto start = Clock::now();
    bool threaded = false;
    for (const std::size_t side : {first, 1 - first}) {
      Track& track = trial.tracks[side];
      if (warms_up && track.subject != nullptr) threaded |= warm_up_finds_threads(track);
    }
    if (!trial.usable()) return;
    if (!resident_ && warms_up) {
      trial.can_share =
          trial.timing() <= kLongestSharedReading && Clock::now() - start <= kLongestSharedWarmUp;
      if (trial.can_share) return;
    }

    const bool is_long = trial.timing() > kLongReading;
    const auto reader = [&](Track& track) {
      const bool has_reading = warms_up && track.timing > kLongReading;
      return [&track, has_reading, cpu = threaded || is_long ? Subject::kAnyCpu : cpu_] {
        if (!has_reading) read(track, cpu);
        return track.usable() ? std::optional(track.latest->time_ns) : std::nullopt;
      };
    };
    bench::RoundLength length;
    if (!resident_ || threaded || trial.timing() > kCostlyReading) length.most = length.fewest;
    if (is_long) length.most = 2;
    trial.readings.add_round(reader(trial.tracks[0]), reader(trial.tracks[1]), length);
  }

  void measure_together(std::vector<Trial*> batch) const {
    std::map<const Trial*, std::vector<double>> times;
    std::size_t side = batch[0]->readings.opening_side();
    for (std::size_t turn = 0; turn < bench::RoundLength().fewest && !batch.empty(); ++turn) {
      std::vector<std::string> names;
      names.reserve(batch.size());
      for (const Trial* trial : batch) names.push_back(trial->tracks[side].name);
      const std::vector<Reading> readings = programs_[side]->measure_together(names);
      for (std::size_t i = 0; i < batch.size(); ++i) {
        batch[i]->tracks[side].latest = readings[i].row;
        times[batch[i]].push_back(readings[i].row.time_ns);
      }
      std::erase_if(batch, [](const Trial* trial) { return !trial->usable(); });
      side = 1 - side;
    }
    for (Trial* trial : batch) trial->readings.add_round(times[trial]);
  }

  std::array<Subject*, 2> programs_;
  const AlternationOptions& options_;
  bool resident_;
  std::chrono::time_point<Clock, process::Seconds> deadline_;
  std::vector<Trial> trials_;
  double alpha_ = 0;
  bool overtime_ = false;
  int cpu_ = Subject::kAnyCpu;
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
  result.rows = schedule.rows();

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
