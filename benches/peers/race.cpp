#include "peers/race.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include <qkern/threads.hpp>

#include "harness/resident.hpp"
#include "peers/fairness.hpp"
#include "peers/operands.hpp"
#include "support/alternation.hpp"
#include "workloads/stress.hpp"
#include "workloads/sweeps.hpp"

namespace qkern::bench::versus {
namespace {

// Reads memory and does nothing else.
class MemoryStream final : public Entrant {
 public:
  MemoryStream(Mode mode, Threads threads)
      : Entrant({mode.threads, /*cold=*/true}, 1),
        footprint_(footprint_within(Level::memory, threads)),
        bytes_per_step_(Stress::bytes_per_step(footprint_, threads)),
        stress_(Stress::read(footprint_, {.threads = threads})) {
    run_first_time();
  }

  [[nodiscard]] std::uint64_t bytes_per_step() const { return bytes_per_step_; }

 private:
  void run(std::size_t /*copy*/) override { stress_.step(); }
  double check(std::size_t /*copy*/) override { return 0; }

  std::size_t footprint_;
  std::uint64_t bytes_per_step_;
  Stress stress_;
};

Threads threads_of(Mode mode) {
  return Threads{mode.threads};
}

// The candidate's time over the baseline's. Long products get fewer and shorter rounds.
Ratio race(Entrant& baseline, Entrant& candidate) {
  const Seconds budget = race_time();
  const Seconds pair = baseline.pace() + candidate.pace();
  const auto affordable = static_cast<std::size_t>(std::min(2 * budget / pair, 1e3));
  const std::size_t fewest_rounds = std::clamp<std::size_t>(affordable, 3, 8);
  RoundLength length{.fewest = 3, .enough_ns = budget.count() * 1e9 / (2 * kMostRounds)};
  if (affordable < 8) length.fewest = length.most = 2;

  Alternation alternation;
  const auto deadline = std::chrono::steady_clock::now() + budget;
  while (alternation.rounds() < fewest_rounds ||
         (alternation.rounds() < kMostRounds && std::chrono::steady_clock::now() < deadline)) {
    alternation.add_round([&] { return baseline.take_reading(); },
                          [&] { return candidate.take_reading(); }, length);
    baseline.next_copy();
    candidate.next_copy();
  }
  return alternation.ratio();
}

// Rounds cannot vary where a lane's code and scratch lie, or which memory holds its cold weights.
// Two copies of one kernel differ by up to this much for it, so the interval is widened to match.
Ratio with_placement_margin(Ratio ratio, Mode mode) {
  const double placement = mode.cold ? 0.025 : 0.015;
  return ratio_from_log(
      {std::log(ratio.value), std::hypot(std::log(ratio.high / ratio.value), placement)});
}

void add_ratio(Counters& counters, const std::string& name, Ratio ratio, double scale = 1) {
  counters[name] = ratio.value * scale;
  counters[name + "_low"] = ratio.low * scale;
  counters[name + "_high"] = ratio.high * scale;
}

void add_bandwidth_share(const Entry& entry, Entrant& entrant, Workload& workload) {
  const Mode mode = entry.name.mode;
  MemoryStream stream(mode, threads_of(mode));
  add_ratio(workload.counters, kShareCounter, race(entrant, stream),
            static_cast<double>(entry.work.bytes) / static_cast<double>(stream.bytes_per_step()));
  workload.label =
      fmt::format("{:.0f}% of memory bandwidth", 100 * workload.counters[kShareCounter]);
}

Counters ceilings_of(const Entry& entry) {
  if (entry.name.mode.threads == 1) {
    const std::size_t footprint = entry.streams ? entry.held_bytes : entry.work.bytes;
    return {{"bandwidth_ceiling", bandwidth_ceiling(footprint)}};
  }
  const Machine machine{.threads = threads_of(entry.name.mode)};
  return {{"ceiling_speedup",
           multiply_ceiling(entry.multiplier, machine) / multiply_ceiling(entry.multiplier)}};
}

void add_pairings(const Entry& entry, Entrant& entrant, Workload& workload) {
  for (const Baseline& baseline : entry.baselines) {
    const auto other = shared_in_contest(entry.name, baseline.lane, baseline.make);
    const Ratio ratio = with_placement_margin(race(*other, entrant), entry.name.mode);
    add_ratio(workload.counters, baseline.counter, ratio);
    if (!workload.label.empty()) continue;
    workload.label = fmt::format("{:.2f}x {}'s time ({:.2f} to {:.2f})", ratio.value, baseline.lane,
                                 ratio.low, ratio.high);
  }
  if (!entry.name.is_qkern()) return;
  if (entry.streams) add_bandwidth_share(entry, entrant, workload);
  workload.counters.merge(ceilings_of(entry));
}

Workload workload_of(const Entry& entry) {
  const std::shared_ptr<Entrant> entrant =
      entry.name.is_qkern() ? shared_in_contest(entry.name, entry.name.lane, entry.make)
                            : entry.make();
  Workload workload{.loop = repeat([entrant] { entrant->step(); }),
                    .counters = entry.counters,
                    .settle = [entrant] { entrant->settle(); },
                    .check_afterwards = [entrant] { entrant->check_after_timing(); }};
  // qkern-compare pairs the row with another program's, and launches too often to wait for this.
  if (!resident_requested()) add_pairings(entry, *entrant, workload);
  workload.error = entrant->error();
  workload.counters.merge(Counters(entrant->counters()));
  const auto lossless = workload.counters.find(kLosslessErrorCounter);
  if (lossless != workload.counters.end() && lossless->second > kExactError) {
    workload.label += fmt::format("{}rounds the weights, by {:.2g}%",
                                  workload.label.empty() ? "" : "; ", 100 * lossless->second);
  }
  return workload;
}

Floor floor_of(const Entry& entry) {
  const bool is_qkern = entry.name.is_qkern();
  const Machine machine{.isa = is_qkern ? Isa::automatic : best_isa(),
                        .threads = threads_of(entry.name.mode)};
  return roofline(entry.work, entry.multiplier, machine,
                  entry.streams ? entry.held_bytes : entry.work.bytes);
}

}  // namespace

Seconds& race_time() {
  static Seconds time{0.4};
  return time;
}

void add_entry(Registry& registry, const Entry& entry) {
  registry.add({.name = entry.name.text(),
                .work = entry.work,
                .floor = floor_of(entry),
                .clock = entry.name.mode.threads == 1 ? Clock::cpu : Clock::wall,
                .held_bytes = entry.held_bytes,
                .contest = entry.name.in_lane("").text(),
                .prepare = [entry] { return workload_of(entry); }});
}

bool is_selected(const Registry& registry, const RowName& row) {
  const std::string name = row.text();
  return registry.selects(name) || (row.mode.threads != 1 && registry.selects(name + "/real_time"));
}

std::shared_ptr<void>& contest_slot(const RowName& row, const std::string& key) {
  // Never destroyed: at exit, the libraries behind its values may have gone first.
  static auto* const kSlots = new std::map<std::string, std::shared_ptr<void>>;
  static std::string contest;
  if (const std::string name = row.in_lane("").text(); name != contest) {
    kSlots->clear();
    contest = name;
  }
  return (*kSlots)[key];
}

void Absences::add(const std::string& what, const std::string& reason, const RowName& row) {
  Absence& absence = absences_[what];
  absence.reason = reason;
  absence.rows.push_back(row);
}

void Absences::report(Registry& registry) const {
  constexpr std::size_t kMostListed = 8;
  for (const auto& [what, absence] : absences_) {
    std::vector<std::string> names;
    std::vector<std::string> sizes;
    for (const RowName& row : absence.rows) {
      if (!is_selected(registry, row)) continue;
      names.push_back(row.text());
      if (std::ranges::count(sizes, row.size()) == 0) sizes.push_back(row.size());
    }
    if (names.empty()) continue;
    if (sizes.size() > kMostListed) sizes = {fmt::format("{} shapes", sizes.size())};
    registry.unavailable(what, fmt::format("{} ({})", absence.reason, fmt::join(sizes, ", ")),
                         names);
  }
}

std::vector<Mode> modes() {
  std::vector<Mode> all;
  for (const int threads : user_threads())
    all.insert(all.end(), {{threads, false}, {threads, true}});
  if (!all.empty()) return all;
  all = {kHot, kCold};
  if (max_threads() > 1) all.push_back(kThreaded);
  return all;
}

bool can_run_cold(const RowName& row, std::size_t weight_bytes, bool users_shape,
                  Absences& absences) {
  // Weights that fit L1 would take tens of thousands of copies, and no model has them. Past a few
  // dozen rows the multiplier is the limit, wherever the weights lie.
  const bool can = weight_bytes >= 64 * 1024 && row.shape.m <= (users_shape ? 32 : 1);
  if (!can && users_shape) {
    absences.add("versus/*/*_cold", "it needs 64 KiB of weights or more and an M of 32 or less",
                 row);
  }
  return can;
}

}  // namespace qkern::bench::versus
