// gpu/: times the device rows with device events, or says why it cannot.
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "groups/gpu/device_row.hpp"
#include "groups/gpu/model_filter.hpp"
#include "groups/gpu/vendor.hpp"

namespace qkern::bench {
namespace {

bool emulated() {
  return gpu::backend() == gpu::Backend::emulator;
}

DeviceRows all_rows() {
  DeviceRows rows;
  add_quantized_rows(rows);
  add_float_rows(rows);
  add_machine_rows(rows);
  add_format_rows(rows);
  add_model_rows(rows);
  for (DeviceRow& row : rows) row.name.insert(0, "gpu/");
  return rows;
}

/// The device time of whatever `queue_all` queues.
Seconds device_time(const std::function<void()>& queue_all) {
  gpu::Event start;
  gpu::Event stop;
  start.record();
  queue_all();
  stop.record();
  return Seconds(stop.seconds_since(start));
}

// Loads the kernels and lets the device's clock rise.
void warm_up(const DeviceWork& work) {
  const auto until = std::chrono::steady_clock::now() + std::chrono::milliseconds(25);
  do {
    work.queue();
    gpu::synchronize();
  } while (std::chrono::steady_clock::now() < until);
}

double device_bytes_per_second() {
  static const double rate = [] {
    const DeviceWork read = read_memory(uncached_bytes());
    warm_up(read);
    Seconds best = Seconds::max();
    for (int trial = 0; trial < 10; ++trial) best = std::min(best, device_time(read.queue));
    return static_cast<double>(uncached_bytes()) / best.count();
  }();
  return rate;
}

// A GEMV does up to 6 operations a byte, with Q2_K, and a norm fewer.
bool is_memory_bound(const DeviceRow& row) {
  return row.cold && row.work.operations <= 7 * row.work.bytes;
}

// One pair of events encloses all the iterations, since a pair costs as much as a small kernel.
Workload timed(const DeviceRow& row) {
  const double least_seconds =
      is_memory_bound(row) ? static_cast<double>(row.work.bytes) / device_bytes_per_second() : 0;
  const DeviceWork work = row.prepare();
  const auto loop = [work, least_seconds, tokens = row.tokens](benchmark::State& state) {
    const Seconds taken = device_time([&] {
      for ([[maybe_unused]] auto iteration : state) work.queue();
    });
    state.SetIterationTime(taken.count());
    const double per_second = static_cast<double>(state.iterations()) / taken.count();
    if (least_seconds > 0) state.counters["roofline"] = least_seconds * per_second;
    if (tokens > 0) state.counters["tokens_per_second"] = static_cast<double>(tokens) * per_second;
    if (work.operations > 0) {
      state.counters["items_per_second"] = static_cast<double>(work.operations) * per_second;
    }
    return taken;
  };
  return {
      .loop = loop, .error = work.error, .label = work.label, .settle = [work] { warm_up(work); }};
}

std::optional<std::string> unmet(Needs needs) {
  if (needs == Needs::matrix_cores && !gpu::matrix_cores_in_use()) {
    return "the device has no matrix cores that qkern uses";
  }
  if (needs == Needs::half_matrix_cores &&
      !(gpu::device_info().half_matrix_cores && gpu::matrix_cores_in_use())) {
    return "qkern's fp16 GEMM uses only the matrix cores of AMD's Instinct cards";
  }
  if (needs == Needs::vendor_blas && vendor::name().empty()) {
    return "the build found neither rocBLAS nor cuBLAS";
  }
  return std::nullopt;
}

std::vector<std::string> names_of(const DeviceRows& rows, std::optional<Needs> needs = {}) {
  std::vector<std::string> names;
  for (const DeviceRow& row : rows) {
    if (!needs || row.needs == needs) names.push_back(row.name);
  }
  return names;
}

void add_gpu_rows(Registry& registry) {
  const DeviceRows rows = all_rows();
  const std::vector<std::string> names = names_of(rows);
  std::vector<std::string> asked_for = names;
  std::erase_if(asked_for, [&](const auto& name) { return comes_with_cpu_rows(registry, name); });
  if (emulated()) {
    return registry.unavailable("gpu",
                                "no device: this build runs kernels on the CPU emulator, whose "
                                "times are not GPU times (see QKERN_GPU in docs/gpu.md)",
                                asked_for);
  }
  // Starting the runtime is slow and leaves threads behind, which a run of CPU rows is spared.
  if (std::ranges::none_of(names, [&](const auto& name) { return registry.selects(name); })) return;
  if (const auto reason = gpu::unavailable_reason()) {
    return registry.unavailable("gpu", *reason, asked_for);
  }

  const gpu::DeviceInfo& device = gpu::device_info();
  registry.add_context("gpu_name", device.name);
  registry.add_context("gpu_architecture", device.architecture);
  registry.add_context("gpu_clock_mhz", std::to_string(device.clock_mhz));
  registry.add_context("gpu_compute_units", std::to_string(device.compute_units));
  registry.add_context("gpu_backend", std::string(gpu::backend_name()));
  registry.add_context("gpu_matrix_cores", gpu::matrix_cores_in_use() ? "in use" : "not in use");
  for (const auto& [needs, what] : {std::pair{Needs::matrix_cores, "gpu/mfma"},
                                    {Needs::half_matrix_cores, "gpu/f16_mfma"},
                                    {Needs::vendor_blas, "gpu/vendor"}}) {
    if (const auto reason = unmet(needs))
      registry.unavailable(what, *reason, names_of(rows, needs));
  }
  for (const DeviceRow& row : rows) {
    if (unmet(row.needs)) continue;
    registry.add(
        {.name = row.name,
         .work = row.work,
         .clock = Clock::manual,
         .held_bytes = row.cold ? kUncachedBytes : (row.tokens > 0 ? 1 : 4) * row.work.bytes,
         .prepare = [row] { return timed(row); }});
  }
}

// The emulator gets through these in seconds.
bool is_small(const DeviceRow& row) {
  return row.work.operations <= 40'000'000 && row.work.bytes <= 1'100'000;
}

int check_rows() {
  if (const auto reason = gpu::unavailable_reason()) throw UsageError("--check-gpu: " + *reason);
  std::size_t checked = 0;
  std::size_t failed = 0;
  const DeviceRows rows = all_rows();
  for (const DeviceRow& row : rows) {
    if (unmet(row.needs) || (emulated() && !is_small(row))) continue;
    ++checked;
    try {
      const DeviceWork work = row.prepare();
      device_time(work.queue);
      fmt::print("ok      {}\n", row.name);
    } catch (const std::exception& error) {
      ++failed;
      fmt::print("FAILED  {}: {}\n", row.name, error.what());
    }
    std::fflush(stdout);
  }
  fmt::print("{} of {} rows checked on {}; {} failed\n", checked, rows.size(),
             gpu::device_info().name, failed);
  return failed == 0 ? 0 : 1;
}

const Registration kGpu{
    {.name = "gpu",
     .flags = {{.name = "--check-gpu",
                .help = "Check the gpu/ rows and time nothing; on the emulator, the small ones",
                .set = [](const std::string&) {},
                .command = check_rows}},
     .add_rows = add_gpu_rows,
     .summarize = [](std::span<const Result> results, std::ostream& out) {
       summarize_tilings(results, out);
       summarize_model(results, out);
     }}};

}  // namespace

std::size_t uncached_bytes() {
  return emulated() ? std::size_t{1} << 20 : kUncachedBytes;
}

std::size_t device_copies(std::size_t bytes, Cache cache) {
  constexpr std::size_t kMostCopies = 4096;
  return cache == Cache::hot ? 1 : std::min(uncached_bytes() / bytes + 1, kMostCopies);
}

DeviceRow matrix_row(const std::string& subject, Shape shape, Cache cache, Work work,
                     std::function<DeviceWork()> prepare) {
  return {.name = fmt::format("{}/{}/{}", subject, Mode{Mode::kUnsaid, cache}.name(), shape.name()),
          .work = work,
          .cold = cache == Cache::cold,
          .prepare = std::move(prepare)};
}

}  // namespace qkern::bench
