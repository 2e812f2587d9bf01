#include "workloads/stress.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <memory>
#include <numeric>
#include <optional>
#include <thread>
#include <vector>

#include <qkern/arena.hpp>
#include <qkern/engine/parallel.hpp>
#include <qkern/threads.hpp>

#include "harness/host.hpp"
#include "support/quantile.hpp"
#include "workloads/probes.hpp"

namespace qkern::bench {
namespace {

constexpr std::uint64_t kRoundsPerStep = 20'000;
constexpr std::size_t kBytesPerStep = std::size_t{4} << 20;
constexpr std::chrono::milliseconds kMeasuringTime{15};
constexpr std::size_t kFewestSteps = 32;
constexpr std::size_t kStreamCounts[] = {4, 8};
static_assert(kBytesPerStep % (std::ranges::max(kStreamCounts) * ReadProbe::kStride) == 0);

// The best step is the ceiling, unless it can be a fluke: a thread that briefly had a shared core
// or bus to itself, or a stretch of a large buffer that was still in a cache.
constexpr double kBest = 1.0;
constexpr double kMedian = 0.5;

std::size_t count_of(int threads) {
  return static_cast<std::size_t>(threads == Mode::kAllThreads ? max_threads() : threads);
}

std::size_t last_cache(int threads) {
  return threads == 1 ? cache_sizes().last : cache_sizes().all_last;
}

// The kernels' own threads: any others would compete with them, as they spin while idle. The caller
// takes over from one that comes late, so each waits until all have begun.
void on_each_thread(std::size_t threads, const std::function<void(std::size_t)>& body) {
  if (threads == 1) return body(0);
  std::atomic<std::size_t> begun = 0;
  const auto patience = std::chrono::steady_clock::now() + std::chrono::milliseconds(20);
  detail::parallel_for(threads, {threads, nullptr}, [&](std::size_t item, std::size_t) {
    ++begun;
    while (begun < threads && std::chrono::steady_clock::now() < patience)
      std::this_thread::yield();
    body(item);
  });
}

const MultiplyProbe& probe_of(Multiplier multiplier, Isa isa) {
  const Probes& probes = probes_for(isa);
  if (multiplier == Multiplier::f32) return probes.f32;
  if (multiplier == Multiplier::bf16) return probes.bf16;
  return multiplier == Multiplier::int8 ? probes.int8 : probes.int4;
}

// One thread reads `passes` times `slice` bytes a step, moving on through `slices` of them.
struct ReadPlan {
  ReadPlan(std::size_t footprint, int threads) {
    const std::size_t share = footprint / count_of(threads);
    slice = std::clamp(share - share % ReadProbe::kStride, ReadProbe::kStride, kBytesPerStep);
    slices = std::max<std::size_t>(share / slice, 1);
    passes = kBytesPerStep / slice;
  }

  std::size_t slice;
  std::size_t slices;
  std::size_t passes;
};

// Reads the parts of a slice in turn, a stride at a time. The bytes must divide evenly.
void read_in_streams(const ReadProbe& probe, const std::byte* slice, std::size_t bytes,
                     std::size_t streams) {
  const std::size_t part = bytes / streams;
  for (std::size_t offset = 0; offset < part; offset += ReadProbe::kStride) {
    for (std::size_t stream = 0; stream < streams; ++stream) {
      probe.run(slice + stream * part + offset, ReadProbe::kStride);
    }
  }
}

}  // namespace

struct Stress::ReadBuffer {
  // In an arena for its huge pages, which packed weights have too.
  explicit ReadBuffer(std::size_t bytes) : arena(bytes) {
    const std::span<std::byte> own = arena->alloc<std::byte>(bytes).value();
    std::ranges::fill(own, std::byte{0x5A});
    data = own;
  }
  explicit ReadBuffer(std::span<const std::byte> borrowed) : data(borrowed) {}

  const std::byte* take_slice(const ReadPlan& plan) {
    return &data[plan.slice * (next_slice++ % plan.slices)];
  }

  std::optional<WeightArena> arena;
  std::span<const std::byte> data;
  std::size_t next_slice = 0;
};

Level level_holding(std::size_t footprint, int threads) {
  if (footprint <= cache_sizes().l1 * count_of(threads)) return Level::l1;
  if (footprint <= cache_sizes().l2 * count_of(threads)) return Level::l2;
  return footprint <= last_cache(threads) ? Level::l3 : Level::memory;
}

std::size_t footprint_within(Level level, int threads) {
  const std::size_t l2 = cache_sizes().l2 * count_of(threads);
  if (level == Level::l1) return cache_sizes().l1 * count_of(threads) / 2;
  if (level == Level::l2) return l2 / 2;
  if (level == Level::l3) return std::min(4 * l2, std::midpoint(l2, last_cache(threads)));
  return 4 * std::max(l2, last_cache(threads));
}

std::uint64_t Stress::operations_per_step(Multiplier multiplier, Machine machine) {
  return probe_of(multiplier, machine.isa).operations_per_round * kRoundsPerStep *
         count_of(machine.threads);
}

std::uint64_t Stress::bytes_per_step(std::size_t footprint, int threads) {
  const ReadPlan plan(footprint, threads);
  return plan.slice * plan.passes * count_of(threads);
}

Stress::Stress(std::string_view instruction, std::size_t threads, std::uint64_t units_per_step,
               std::function<void(std::size_t thread)> step)
    : instruction_(instruction),
      threads_(threads),
      units_per_step_(units_per_step),
      quantile_(threads == 1 ? kBest : kMedian),
      step_(std::move(step)) {}

Stress Stress::multiply(Multiplier multiplier, Machine machine) {
  const MultiplyProbe& probe = probe_of(multiplier, machine.isa);
  return {probe.instruction, count_of(machine.threads), operations_per_step(multiplier, machine),
          [run = probe.run](std::size_t /*thread*/) { run(kRoundsPerStep); }};
}

Stress Stress::read(std::size_t footprint, Machine machine) {
  const ReadPlan plan(footprint, machine.threads);
  // Each thread is the first to touch its buffer, which puts the pages in its own memory node.
  std::vector<std::shared_ptr<ReadBuffer>> buffers(count_of(machine.threads));
  on_each_thread(buffers.size(), [&](std::size_t thread) {
    buffers[thread] = std::make_shared<ReadBuffer>(plan.slice * plan.slices);
  });
  return read(buffers, footprint, machine);
}

Stress Stress::read(std::span<const std::byte> block, Machine machine) {
  const ReadPlan plan(block.size(), machine.threads);
  const std::size_t share = plan.slice * plan.slices;
  std::vector<std::shared_ptr<ReadBuffer>> buffers(count_of(machine.threads));
  for (std::size_t thread = 0; thread < buffers.size(); ++thread) {
    buffers[thread] = std::make_shared<ReadBuffer>(block.subspan(thread * share, share));
  }
  return read(buffers, block.size(), machine);
}

Stress Stress::read(const std::vector<std::shared_ptr<ReadBuffer>>& buffers, std::size_t footprint,
                    Machine machine) {
  const ReadProbe& probe = probes_for(machine.isa).read;
  const ReadPlan plan(footprint, machine.threads);
  Stress stress(probe.instruction, buffers.size(), bytes_per_step(footprint, machine.threads),
                [buffers, plan, run = probe.run](std::size_t thread) {
                  const std::byte* slice = buffers[thread]->take_slice(plan);
                  for (std::size_t pass = 0; pass < plan.passes; ++pass) run(slice, plan.slice);
                });
  if (plan.slices == 1) return stress;
  stress.quantile_ = kMedian;

  // Some CPUs draw more from memory with one stream, and others with several.
  double fastest = stress.peak_rate();
  for (const std::size_t streams : kStreamCounts) {
    Stress in_streams = stress;
    in_streams.step_ = [buffers, plan, streams, &probe](std::size_t thread) {
      read_in_streams(probe, buffers[thread]->take_slice(plan), plan.slice, streams);
    };
    if (const double rate = in_streams.peak_rate(); rate > fastest) {
      fastest = rate;
      stress = in_streams;
    }
  }
  return stress;
}

void Stress::step() const {
  on_each_thread(threads_, step_);
}

double Stress::peak_rate() const {
  using std::chrono::steady_clock;
  std::vector<double> steps_per_second(threads_);
  on_each_thread(threads_, [&](std::size_t thread) {
    std::vector<double> rates;
    const auto end = steady_clock::now() + kMeasuringTime;
    for (auto start = steady_clock::now(); start < end || rates.size() < kFewestSteps;
         start = steady_clock::now()) {
      step_(thread);
      rates.push_back(1 / Seconds(steady_clock::now() - start).count());
    }
    steps_per_second[thread] = quantile(rates, quantile_);
  });
  return std::reduce(steps_per_second.begin(), steps_per_second.end()) *
         static_cast<double>(units_per_step_) / static_cast<double>(threads_);
}

}  // namespace qkern::bench
