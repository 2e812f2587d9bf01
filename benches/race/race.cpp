#include "race/race.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/resident.hpp"
#include "support/alternation.hpp"
#include "support/columns.hpp"
#include "support/progress.hpp"
#include "support/race_names.hpp"
#include "workloads/product_row.hpp"
#include "workloads/stress.hpp"

namespace qkern::bench::versus {
namespace {

// Reads memory and does nothing else.
class MemoryStream final : public Entrant {
 public:
  explicit MemoryStream(int threads)
      : Entrant({threads, Cache::cold}),
        footprint_(footprint_within(Level::memory, threads)),
        stress_(Stress::read(footprint_, {.threads = threads})) {
    time(1);
  }

  void step() override { stress_.step(); }
  [[nodiscard]] std::uint64_t bytes_per_step() const {
    return Stress::bytes_per_step(footprint_, mode_.threads);
  }

 private:
  std::size_t footprint_;
  Stress stress_;
};

// Long products get fewer and shorter rounds.
Alternation race(Entrant& baseline, Entrant& candidate, const RowName& row) {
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
    show_progress("Racing " + row.text());
    alternation.add_round([&] { return baseline.take_reading(); },
                          [&] { return candidate.take_reading(); }, length);
    baseline.next_round();
    candidate.next_round();
  }
  return alternation;
}

// Rounds cannot vary where a lane's code and scratch lie, or which memory holds its cold weights.
// Two copies of one kernel differ by up to this much for it, so the interval is widened to match.
Ratio with_placement_margin(Ratio ratio, Mode mode) {
  const double placement = mode.is_cold() ? 0.025 : 0.015;
  return ratio_from_log(
      {std::log(ratio.value), std::hypot(std::log(ratio.high / ratio.value), placement)});
}

void add_ratio(Counters& counters, const std::string& name, Ratio ratio, double scale = 1) {
  counters[name] = ratio.value * scale;
  counters[name + "_low"] = ratio.low * scale;
  counters[name + "_high"] = ratio.high * scale;
}

Cost cost_of(const RowName& row, const Entry& entry) {
  Cost cost;
  bool all_float = true;
  for (const auto& [matrix, m] : entry.products) {
    const std::size_t values = row.subject == kWholeModel ? 0 : m * (matrix.rows + matrix.cols);
    const std::size_t bytes = values * (row.subject == kInt8 ? 1 : sizeof(float));  // at least
    cost += {{2 * m * matrix.rows * matrix.cols, matrix.bytes() + bytes},
             matrix.bytes(),
             entry.lane.multiplier};
    const std::optional<Format> format = parse_format(matrix.format);
    all_float &= format && is_float(*format);
  }
  if (all_float && row.lane == kOurLane) cost.multiplier = Multiplier::f32;
  if (row.subject == kNorm)
    cost.work = {row.shape.m * row.shape.n, norm_work(Norm::layer, row.shape.m, row.shape.n).bytes};
  return cost;
}

// Whether every byte of the weights comes from memory, and nothing else takes as long.
bool streams(const RowName& row, const Cost& cost) {
  return row.mode.is_cold() ||
         (row.subject == kWholeModel && row.shape.m == 1 && cold_copies(cost.weight_bytes) == 1);
}

std::shared_ptr<LaneEntrant> entrant_of(const RowName& contest, const Entry& entry) {
  if (!entry.failure.empty()) throw std::runtime_error(entry.failure);
  const RowName row = contest.in_lane(entry.lane.name);
  const auto build = [&] { return std::make_shared<LaneEntrant>(entry.lane, row, entry.products); };
  return is_ours(row) ? shared_in_contest<LaneEntrant>(row, row.lane, build) : build();
}

// qkern's own rows also say how near they come to the machine's limits.
void add_limits(const RowName& row, const Cost& cost, Entrant& entrant, Workload& workload) {
  const Machine machine{.threads = row.mode.threads};
  if (row.mode.is_threaded()) {
    workload.counters["ceiling_speedup"] =
        multiply_ceiling(cost.multiplier, machine) / multiply_ceiling(cost.multiplier);
  } else {
    workload.counters["bandwidth_ceiling"] =
        bandwidth_ceiling(streams(row, cost) ? SIZE_MAX : cost.work.bytes);
  }
  if (!streams(row, cost)) return;
  MemoryStream stream(row.mode.threads);
  const Alternation readings = race(entrant, stream, row);
  const double steps =
      static_cast<double>(cost.weight_bytes) / static_cast<double>(stream.bytes_per_step());
  add_ratio(workload.counters, kShareCounter, readings.ratio(), steps);
  // One measurement of memory serves both figures, so that they agree.
  workload.floor_ns = std::max(
      steps * median(readings.candidate_ns()),
      1e9 * static_cast<double>(cost.work.operations) / multiply_ceiling(cost.multiplier, machine));
}

Workload workload_of(const RowName& row, const Entry& entry, const std::vector<Entry>& baselines) {
  const std::shared_ptr<LaneEntrant> entrant = entrant_of(row, entry);
  const Cost cost = cost_of(row, entry);
  Workload workload{.loop = repeat([entrant] { entrant->step(); }),
                    .error = entrant->error,
                    .counters = entrant->counters,
                    .settle = [entrant] { entrant->settle(); },
                    .check_afterwards = [entrant] { entrant->check_after_timing(); }};
  if (is_format(row.subject)) {
    workload.counters[kBitsCounter] =
        8 * static_cast<double>(cost.weight_bytes) / static_cast<double>(row.shape.n * row.shape.k);
  }
  // qkern-compare pairs the row with another program's, and launches too often to wait for this.
  if (resident_requested()) return workload;

  for (const Entry& baseline : baselines) {
    const Ratio ratio =
        with_placement_margin(race(*entrant_of(row, baseline), *entrant, row).ratio(), row.mode);
    add_ratio(workload.counters, ratio_counter(baseline.lane.name), ratio);
    if (&baseline != &baselines.front()) continue;
    workload.add_label(fmt::format("{:.2f}x {}'s time ({:.2f} to {:.2f})", ratio.value,
                                   baseline.lane.name, ratio.low, ratio.high));
  }
  if (is_ours(row)) add_limits(row, cost, *entrant, workload);
  const auto lossless = workload.counters.find(kLosslessErrorCounter);
  if (lossless != workload.counters.end() && lossless->second > kExactError) {
    workload.add_label(fmt::format("rounds the weights, by {:.2g}%", 100 * lossless->second));
  }
  return workload;
}

}  // namespace

Seconds& race_time() {
  static Seconds time{0.4};
  return time;
}

Row race_row(const RowName& contest, const Entry& entry, const std::vector<Entry>& baselines) {
  const RowName name = contest.in_lane(entry.lane.name);
  const Cost cost = cost_of(name, entry);
  Row row = product_row(name.text(), name.mode, cost, is_ours(name) ? Isa::automatic : best_isa(),
                        [=] { return workload_of(name, entry, baselines); });
  if (name.mode.is_cold()) row.work.bytes = cost.weight_bytes;
  // The file's bytes, and the lane's own form of them.
  row.held_bytes =
      cost.work.bytes + (2 * copies_for(name, cost.weight_bytes) - 1) * cost.weight_bytes;
  row.contest = contest.in_lane("").text();
  return row;
}

}  // namespace qkern::bench::versus
