// gpu/: adds the device rows, or says why it cannot.
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "groups/gpu/device_timing.hpp"
#include "groups/gpu/model_filter.hpp"
#include "groups/gpu/vendor.hpp"

namespace qkern::bench {
namespace {

bool time_emulator = false;

DeviceRows all_rows() {
  DeviceRows rows;
  add_quantized_rows(rows);
  add_float_rows(rows);
  add_machine_rows(rows);
  add_format_rows(rows);
  add_vendor_rows(rows);
  add_model_rows(rows);
  for (DeviceRow& row : rows) row.name.insert(0, "gpu/");
  return rows;
}

// The emulator gets through these in seconds.
bool can_run(const DeviceRow& row) {
  return !is_emulated() || (row.work.operations <= 40'000'000 && row.work.bytes <= 1'100'000);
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
  if (is_emulated() && !time_emulator) {
    return registry.unavailable("gpu",
                                "no device: this build runs kernels on the CPU emulator, whose "
                                "times are not GPU times (see QKERN_GPU in docs/gpu.md)",
                                asked_for);
  }
  // Starting the runtime is slow and leaves threads behind, which a run of CPU rows is spared.
  if (std::ranges::none_of(names, [&](const auto& name) { return registry.selects(name); })) return;
  if (const auto reason = gpu::unavailable_reason()) {
    return registry.unavailable("gpu", *reason, gpu::device_is_absent() ? asked_for : names);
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
    if (unmet(row.needs) || !can_run(row)) continue;
    registry.add(
        {.name = row.name,
         .work = row.work,
         .clock = Clock::manual,
         .held_bytes = row.cold ? kUncachedBytes : (row.tokens > 0 ? 1 : 4) * row.work.bytes,
         .prepare = [row] { return timed(row); }});
  }
}

int check_rows() {
  if (const auto reason = gpu::unavailable_reason()) throw UsageError("--check-gpu: " + *reason);
  std::size_t checked = 0;
  std::size_t failed = 0;
  const DeviceRows rows = all_rows();
  for (const DeviceRow& row : rows) {
    if (unmet(row.needs) || !can_run(row)) continue;
    ++checked;
    try {
      static_cast<void>(Replay(row.prepare(), row.cold).time(1));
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
                .command = check_rows},
               {.name = "--time-emulator",
                .help = "Rehearse the small gpu/ rows on the emulator; the times mean nothing",
                .set = [](const std::string&) { time_emulator = true; }}},
     .add_rows = add_gpu_rows,
     .summarize = [](std::span<const Result> results, std::ostream& out) {
       summarize_tilings(results, out);
       summarize_against_vendor(results, out);
       summarize_model(results, out);
     }}};

}  // namespace

DeviceRow matrix_row(const std::string& subject, Shape shape, Cache cache, Work work,
                     std::function<DeviceWork()> prepare) {
  return {.name = fmt::format("{}/{}/{}", subject, Mode{Mode::kUnsaid, cache}.name(), shape.name()),
          .work = work,
          .cold = cache == Cache::cold,
          .prepare = std::move(prepare)};
}

}  // namespace qkern::bench
