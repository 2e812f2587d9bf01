#include "groups/gpu/device_timing.hpp"

#include <algorithm>

namespace qkern::bench {
namespace {

/// The device time of `count` calls. They share one pair of events, which costs as much as a small
/// kernel.
Seconds device_time(const std::function<void()>& queue, std::size_t count) {
  gpu::Event start;
  gpu::Event stop;
  start.record(on_row_stream());
  for (std::size_t i = 0; i < count; ++i) queue();
  stop.record(on_row_stream());
  return Seconds(stop.seconds_since(start));
}

// Lets the device's clock rise.
void warm_up(const Replay& replay) {
  const auto until = std::chrono::steady_clock::now() + std::chrono::milliseconds(25);
  do {
    static_cast<void>(replay.time(1));
  } while (std::chrono::steady_clock::now() < until);
}

// Never destroyed, since the runtime may have shut down by then.
const DeviceWork& read_past_caches() {
  static const auto* const work = new DeviceWork(read_memory(uncached_bytes()));
  return *work;
}

double device_bytes_per_second() {
  static const double rate = [] {
    constexpr std::size_t kRounds = 4;
    const Replay read(read_past_caches(), false);
    warm_up(read);
    Seconds best = Seconds::max();
    for (int trial = 0; trial < 10; ++trial) best = std::min(best, read.time(kRounds));
    return static_cast<double>(kRounds * read.iterations() * uncached_bytes()) / best.count();
  }();
  return rate;
}

// A GEMV does up to 15 operations a byte, with Q1_0, and a norm fewer.
bool is_memory_bound(const DeviceRow& row) {
  return row.cold && row.work.operations <= 15 * row.work.bytes;
}

}  // namespace

const gpu::Stream& row_stream() {
  static const auto* const stream = new gpu::Stream;
  return *stream;
}

std::size_t uncached_bytes() {
  return is_emulated() ? std::size_t{1} << 20 : kUncachedBytes;
}

std::size_t most_copies() {
  return is_emulated() ? 4 : 1024;
}

std::size_t device_copies(std::size_t bytes, Cache cache) {
  return cache == Cache::hot ? 1 : std::min(uncached_bytes() / bytes + 1, most_copies());
}

Replay::Replay(DeviceWork work, bool cold)
    : work_(std::move(work)), empties_caches_(cold && work_.period >= most_copies()) {
  if (!work_.from_graph) return;
  // Long enough to hide the graph's own launch.
  constexpr Seconds kRound{0.0005};
  constexpr double kMostPeriods = 256;
  const Seconds period = device_time(work_.queue, work_.period);
  const double periods = empties_caches_ ? 1 : std::clamp(kRound / period, 1.0, kMostPeriods);
  iterations_ = static_cast<std::size_t>(periods) * work_.period;
  graph_.emplace(row_stream(), [this] {
    for (std::size_t i = 0; i < iterations_; ++i) work_.queue();
  });
}

void Replay::queue_round() const {
  graph_ ? graph_->replay() : work_.queue();
}

Seconds Replay::time(std::size_t rounds) const {
  const auto round = [this] { queue_round(); };
  if (!empties_caches_) return device_time(round, rounds);
  Seconds taken{};
  for (std::size_t i = 0; i < rounds; ++i) {
    read_past_caches().queue();
    taken += device_time(round, 1);
  }
  return taken;
}

Workload timed(const DeviceRow& row) {
  const double least_seconds =
      is_memory_bound(row) ? static_cast<double>(row.work.bytes) / device_bytes_per_second() : 0;
  const DeviceWork work = row.prepare();
  const auto replay = std::make_shared<const Replay>(work, row.cold);
  warm_up(*replay);

  Workload workload{.error = work.error, .label = work.label};
  workload.loop = [replay, least_seconds, tokens = row.tokens,
                   operations = work.operations](benchmark::State& state) {
    const std::size_t rounds =
        (static_cast<std::size_t>(state.max_iterations) - 1) / replay->iterations() + 1;
    Seconds taken{};
    while (state.KeepRunningBatch(
        static_cast<benchmark::IterationCount>(rounds * replay->iterations()))) {
      taken = replay->time(rounds);
      state.SetIterationTime(taken.count());
    }
    const double per_second = static_cast<double>(state.iterations()) / taken.count();
    if (least_seconds > 0) state.counters["roofline"] = least_seconds * per_second;
    if (tokens > 0) state.counters["tokens_per_second"] = static_cast<double>(tokens) * per_second;
    if (operations > 0)
      state.counters["items_per_second"] = static_cast<double>(operations) * per_second;
    return taken;
  };
  // The rows that ran in between have taken the cache. A long iteration hardly notices.
  if (!row.cold && replay->iterations() > work.period) workload.settle = work.queue;
  if (is_emulated()) workload.add_label("CPU emulator: not a GPU time");
  return workload;
}

}  // namespace qkern::bench
