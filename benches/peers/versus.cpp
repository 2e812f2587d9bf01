// The versus/ group: qkern and its peers on the same inputs, in alternation.
#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <ostream>
#include <thread>

#include <qkern/threads.hpp>

#include "harness/group.hpp"
#include "harness/roofline.hpp"
#include "harness/verify.hpp"
#include "peers/peer.hpp"
#include "peers/render.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace qkern::bench::versus {
namespace {

bool targets_only = false;
Notes notes;

Targets current_targets() {
  return targets_of(isa_name(default_isa()));
}

// By the format, without the padding that a library may add.
std::size_t weight_bytes(const RowName& row) {
  const auto [m, n, k] = row.shape;
  if (row.kernel == Kernel::layer_norm) return 2 * n * sizeof(float);
  if (row.kernel == Kernel::int8) return n * k;
  if (row.lane == "qkern_row") return n * (k / 2 + sizeof(float));
  return n * k / Q4Block::kValues * sizeof(Q4Block);
}

Work work_of(const RowName& row) {
  const auto [m, n, k] = row.shape;
  if (row.kernel == Kernel::layer_norm)
    return {m * n, weight_bytes(row) + 2 * m * n * sizeof(float)};
  // Only the weights of a cold row come from memory.
  if (row.mode == Mode::cold) return {row.shape.operations(), weight_bytes(row)};
  const std::size_t in = m * k * (row.kernel == Kernel::int8 ? 1 : sizeof(float));
  const std::size_t out = m * n * (row.lane.starts_with("xnnpack") ? 1 : sizeof(float));
  return {row.shape.operations(), weight_bytes(row) + in + out};
}

std::size_t copies_of(const RowName& row) {
  return row.mode == Mode::cold ? cold_copies(weight_bytes(row)) : 1;
}

std::size_t footprint_of(const RowName& row) {
  return copies_of(row) * work_of(row).bytes;
}

Multiplier multiplier_of(const RowName& row) {
  if (row.kernel == Kernel::int8) {
    const bool saturates = row.lane.ends_with("u8s8") || row.lane.starts_with("ggml");
    return saturates ? Multiplier::int4 : Multiplier::int8;
  }
  return row.kernel == Kernel::int4 ? Multiplier::int4 : Multiplier::f32;
}

// The ceilings do not measure matrix units, so they put no floor under a peer that can use one.
bool has_matrix_unit() {
#if defined(__x86_64__)
  constexpr unsigned kAmxInt8 = 1U << 25;
  std::array<unsigned, 4> abcd{};
  return __get_cpuid_count(7, 0, &abcd[0], &abcd[1], &abcd[2], &abcd[3]) != 0 &&
         (abcd[3] & kAmxInt8) != 0;
#else
  return false;
#endif
}

Floor floor_of(const RowName& row) {
  static const bool kPeersUnbounded = has_matrix_unit();
  if (!row.is_qkern() && kPeersUnbounded) return {};
  const Machine machine{.isa = row.is_qkern() ? Isa::automatic : best_isa(),
                        .threads = row.mode == Mode::threaded ? Threads::all : Threads::one};
  return roofline(work_of(row), multiplier_of(row), machine, footprint_of(row));
}

Counters ceilings_for(const RowName& row) {
  if (!row.is_qkern()) return {};
  if (row.mode != Mode::threaded)
    return {{kBandwidthCounter, bandwidth_ceiling(footprint_of(row))}};
  const Multiplier multiplier = multiplier_of(row);
  return {{kSpeedupCounter,
           multiply_ceiling(multiplier, {.threads = Threads::all}) / multiply_ceiling(multiplier)}};
}

// Thread pools spin for a while after their work, and would take a core from the next lane.
void wait_for_idle_threads() {
  constexpr std::clock_t kAsleep = CLOCKS_PER_SEC / 2000;
  for (int attempt = 0; attempt < 50; ++attempt) {
    const std::clock_t before = std::clock();
    // Longer than a scheduler tick, which is when another thread's time is accounted.
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    if (std::clock() - before < kAsleep) return;
  }
}

// The lanes of a contest share one problem, which goes when the last of them does.
std::shared_ptr<const Problem> shared_problem(Kernel kernel, const Shape& shape) {
  static std::weak_ptr<const Problem> latest;
  auto problem = latest.lock();
  if (!problem || problem->kernel != kernel || static_cast<const Shape&>(*problem) != shape) {
    latest = problem = std::make_shared<const Problem>(kernel, shape);
  }
  return problem;
}

// A lane's runners, one for each copy of the weights, taken in turn.
struct Rotation {
  std::shared_ptr<const Problem> problem;
  std::vector<std::unique_ptr<Runner>> runners;
  std::size_t next = 0;

  void step() {
    runners[next]->run();
    if (++next == runners.size()) next = 0;
  }
};

Workload prepare(const Lane& lane, const RowName& row) {
  const auto rotation = std::make_shared<Rotation>();
  rotation->problem = shared_problem(row.kernel, row.shape);
  const int threads = row.mode == Mode::threaded ? max_threads() : 1;
  for (std::size_t copy = copies_of(row); copy > 0; --copy) {
    rotation->runners.push_back(lane.make(*rotation->problem, threads));
    rotation->runners.back()->run();
  }
  const double error = rotation->runners.back()->error(*rotation->problem);
  // The relative error of a handful of outputs can be anything.
  const bool judged = row.shape.m * row.shape.n >= 256 || lane.error_limit == 0;
  if (judged && !(error <= lane.error_limit)) {
    throw WrongResult(fmt::format("the error is {:.3g}, above {}", error, lane.error_limit));
  }

  // The other lanes have evicted this one's weights. A long product loads them at no real cost.
  const bool warm_up = row.mode != Mode::cold && work_of(row).operations < 2'000'000'000;
  const auto settle = [rotation, warm_up] {
    wait_for_idle_threads();
    for (int pass = 0; warm_up && pass < 2; ++pass) rotation->step();
  };
  return {.loop = repeat([rotation] { rotation->step(); }),
          .error = error,
          .counters = ceilings_for(row),
          .settle = settle};
}

std::vector<Shape> shapes_of(Kernel kernel) {
  if (kernel != Kernel::layer_norm) return model_shapes();
  if (!user_shapes().empty()) return {};
  return {{64, 768, 1}, {512, 4096, 1}};
}

bool has_row(const Lane& lane, const RowName& row) {
  // Weights that fit L1 would take tens of thousands of copies, and no model has them.
  const bool worth_rotating = row.shape.m == 1 && weight_bytes(row) >= 64 * 1024;
  return row.shape.k % lane.k_multiple == 0 && (row.mode != Mode::cold || worth_rotating) &&
         (row.mode != Mode::threaded || max_threads() > 1) &&
         (!targets_only || target_needs(row, current_targets()));
}

void add_contests(Registry& registry, std::span<const Lane> lanes, Kernel kernel,
                  const Shape& shape) {
  for (const Mode mode : kModes) {
    for (const Lane& lane : lanes) {
      const RowName row{kernel, lane.name, mode, shape};
      if (lane.kernel != kernel || !has_row(lane, row)) continue;
      // One thread and all threads are compared, so they alternate too.
      const RowName contest{kernel, "", mode == Mode::cold ? mode : Mode::hot, shape};
      registry.add({.name = row.text(),
                    .work = work_of(row),
                    .floor = floor_of(row),
                    .clock = mode == Mode::threaded ? Clock::wall : Clock::cpu,
                    .held_bytes = footprint_of(row),
                    .contest = contest.text(),
                    .prepare = [lane, row] { return prepare(lane, row); }});
    }
  }
}

void add_rows(Registry& registry) {
  std::vector<Lane> lanes = qkern_lanes();
  notes = {fmt::format("qkern: {}", isa_name(default_isa()))};
  for (const KnownPeer& known : known_peers()) {
    if (known.load == nullptr) {
      registry.unavailable("versus/" + known.name, "not found at build time; " + known.remedy);
      notes.push_back(known.name + ": unavailable");
      continue;
    }
    const Peer peer = known.load();
    const std::string about = peer.start(default_isa());
    registry.add_context("versus/" + known.name, about);
    notes.push_back(known.name + ": " + about);
    lanes.insert(lanes.end(), peer.lanes.begin(), peer.lanes.end());
  }
  for (const Kernel kernel : kKernels) {
    for (const Shape& shape : shapes_of(kernel)) add_contests(registry, lanes, kernel, shape);
  }
}

void summarize(std::span<const Result> results, std::ostream& out) {
  std::vector<Measurement> run;
  for (const Result& result : results) {
    const auto measured = measurement(result.name, result.median_ns, result.counters);
    if (measured && result.failure.empty()) run.push_back(*measured);
  }
  const std::vector<Standing> table = standings(run, current_targets());
  out << (table.empty() ? "\nNo ratios: no qkern lane ran together with one of its rivals.\n"
                        : render_text(table, notes));
}

const Registration kVersus{
    {.name = "versus",
     .flags = {{.name = "--versus",
                .help = "Race qkern against its peers and print the ratios",
                .default_filter = "^versus/"},
               {.name = "--targets-only",
                .help = "Keep only the versus/ rows that the speed targets need",
                .set = [](const std::string& /*value*/) { targets_only = true; },
                .default_filter = "^versus/"}},
     .add_rows = add_rows,
     .summarize = summarize}};

}  // namespace
}  // namespace qkern::bench::versus
