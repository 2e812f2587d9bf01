#include "compare/alternation.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <thread>
#include <utility>

#include "support/alternation.hpp"

namespace qkern::compare {
namespace {

using Clock = std::chrono::steady_clock;

// A row is judged only after these numbers of launches, and once more if the budget runs out.
// Each look is a chance of a false alarm, so each takes its share of alpha.
constexpr std::array<std::size_t, 8> kLooks{6, 10, 15, 21, 31, 51, 91, 161};
constexpr double kLookCount = kLooks.size() + 1;

constexpr auto kThreadsSettle = std::chrono::milliseconds(5);

// One side of one row.
struct Track {
  Subject* subject = nullptr;  // null if the row is missing on this side
  std::string name{};
  std::optional<Row> latest{};

  bool usable() const { return latest && latest->measured(); }
};

struct Trial {
  std::string name;
  std::array<Track, 2> tracks{};  // old, new
  bench::Alternation readings{};  // a round for each launch
  bool decided = false;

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
          {match.name, {track(old_program, match.old_index), track(new_program, match.new_index)}});
      shared += match.old_index && match.new_index ? 1 : 0;
    }
    alpha_ = kFamilyAlpha / shared / kLookCount;
  }

  // Returns the number of launches.
  std::size_t run() {
    std::vector<Trial*> open;
    open.reserve(trials_.size());
    for (Trial& trial : trials_) open.push_back(&trial);
    std::size_t launch = 0;
    while (!open.empty() && launch < kLooks.back() && (launch == 0 || !out_of_time())) {
      run_launch(++launch, open);
      std::erase_if(open, [](const Trial* trial) { return trial->decided; });
    }
    return launch;
  }

  std::vector<ComparedRow> rows() const {
    std::vector<ComparedRow> rows;
    for (const Trial& trial : trials_) {
      ComparedRow row{trial.name, result_of(trial.tracks[0], trial.readings.baseline_ns()),
                      result_of(trial.tracks[1], trial.readings.candidate_ns())};
      if (settle_unless_timed(row)) {
        row.ratio = trial.readings.ratio(alpha_);
        row.verdict = judge(*row.ratio, options_.threshold);
      }
      rows.push_back(std::move(row));
    }
    return rows;
  }

  bool out_of_time() const { return Clock::now() >= deadline_; }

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

  // Each launch has its own memory layout, which moves a row by more than its samples vary. So a
  // launch yields one value, and the interval is taken over launches.
  void run_launch(std::size_t launch, std::vector<Trial*>& open) {
    std::shuffle(open.begin(), open.end(), random_);
    cpu_ = sched_getcpu();
    std::size_t undecided = open.size();
    for (Trial* trial : open) {
      if (launch > 1 && out_of_time()) break;
      options_.on_progress(
          {launch, undecided, trials_.size(),
           std::max<process::Seconds>(process::Seconds(0), deadline_ - Clock::now())});
      const auto start = Clock::now();
      if (measure_pairs(*trial, launch % 2)) {
        trial->decided =
            std::binary_search(kLooks.begin(), kLooks.end(), launch) &&
            judge(trial->readings.ratio(alpha_), options_.threshold) != Verdict::inconclusive;
      } else {
        trial->decided = true;
        deadline_ += Clock::now() - start;  // a hang must not cost the other rows their time
      }
      undecided -= trial->decided ? 1 : 0;
    }
    for (Subject* program : programs_) program->end_launch();
  }

  // Returns whether the reading used other threads.
  static bool read(Track& track, int cpu) {
    Reading reading = track.subject->measure(track.name, cpu);
    track.latest = std::move(reading.row);
    // Idle workers spin for a while, which would slow the other program.
    if (reading.threaded) std::this_thread::sleep_for(kThreadsSettle);
    return reading.threaded;
  }

  // Builds the row's inputs, unpinned because new threads inherit the pinning. Setting up may use
  // threads where the row does not, so a threaded reading is checked once more.
  static bool warm_up_finds_threads(Track& track) {
    return read(track, Subject::kAnyCpu) && track.usable() && read(track, Subject::kAnyCpu);
  }

  // Adds this launch's log ratio. Returns false if the row cannot be timed on both sides.
  bool measure_pairs(Trial& trial, std::size_t first) {
    bool threaded = false;
    if (resident_ || trial.readings.rounds() == 0) {
      for (const std::size_t side : {first, 1 - first}) {
        Track& track = trial.tracks[side];
        if (track.subject != nullptr) threaded |= warm_up_finds_threads(track);
      }
    }
    if (!trial.usable()) return false;

    const auto reader = [&](Track& track) {
      return [&track, cpu = threaded ? Subject::kAnyCpu : cpu_] {
        read(track, cpu);
        return track.usable() ? std::optional(track.latest->time_ns) : std::nullopt;
      };
    };
    bench::RoundLength length;
    if (!resident_ || threaded) length.most = length.fewest;  // each reading is costly
    return trial.readings.add_round(reader(trial.tracks[0]), reader(trial.tracks[1]), length);
  }

  std::array<Subject*, 2> programs_;
  const AlternationOptions& options_;
  bool resident_;
  std::chrono::time_point<Clock, process::Seconds> deadline_;
  std::vector<Trial> trials_;
  double alpha_ = 0;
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
  sort_worst_first(result.rows);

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
  return result;
}

}  // namespace qkern::compare
