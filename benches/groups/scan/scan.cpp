// The scan/ group: a dependent recurrence as a loop and fully unrolled.
#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <ostream>

#include "groups/scan/recurrence.hpp"
#include "harness/group.hpp"
#include "harness/host.hpp"
#include "support/count.hpp"
#include "support/symbols.hpp"
#include "workloads/roofline.hpp"

namespace qkern::bench::scan {
namespace {

std::size_t width = 1024;
std::size_t steps = 32;

std::string row_name(std::string_view form) {
  return fmt::format("scan/recurrence/{}/1x{}x{}", form, width, steps);
}

// Without this a narrow scan overlaps the next call, and takes less than its own chain.
void finish_before_continuing() {
#if defined(__x86_64__)
  asm volatile("lfence" ::: "memory");
#elif defined(__aarch64__)
  asm volatile("dsb ish\n\tisb" ::: "memory");
#endif
}

// One lane's steps follow one another, however many lanes run at once.
Floor floor_of(Work work) {
  return [throughput = roofline(work, Multiplier::f32, {.isa = best_isa()})](Ceilings ceilings) {
    return std::max(throughput(ceilings), static_cast<double>(steps) * measure_step_latency_ns());
  };
}

Workload prepare(Form form) {
  Lanes lanes(width);
  form(lanes, steps);
  Workload workload{.error = verify(lanes, steps)};
  workload.loop = repeat([form, lanes = std::move(lanes)]() mutable {
    form(lanes, steps);
    finish_before_continuing();
  });
  if (const auto bytes = own_function_bytes(reinterpret_cast<const void*>(form))) {
    workload.counters["code_bytes"] = static_cast<double>(*bytes);
    workload.label = fmt::format("{} bytes of code", *bytes);
  }
  return workload;
}

void add_rows(Registry& registry) {
  const Work work{kOperationsPerStep * width * steps, kBytesPerLane * width};
  const auto add = [&](std::string_view name, Form form) {
    registry.add({.name = row_name(name),
                  .work = work,
                  .floor = floor_of(work),
                  .contest = "scan",
                  .prepare = [form] { return prepare(form); }});
  };
  add("loop", looped);
  add("unrolled", unrolled(steps));
}

void summarize(std::span<const Result> results, std::ostream& out) {
  const Result* loop = find_result(results, row_name("loop"));
  const Result* written_out = find_result(results, row_name("unrolled"));
  if (loop == nullptr || written_out == nullptr) return;
  out << fmt::format("\nscan: the unrolled form runs at {:.2f}x the loop's speed\n",
                     loop->median_ns / written_out->median_ns);
}

void set_width(const std::string& text) {
  width = parse_count("--scan-width", text, available_memory() / 2 / kBytesPerLane);
}

void set_steps(const std::string& text) {
  steps = parse_count("--scan-steps", text, std::numeric_limits<int>::max());
  if (unrolled(steps) == nullptr) {
    throw UsageError(
        fmt::format("--scan-steps: {} steps cannot be unrolled; the counts that can are {}", steps,
                    kUnrolledCounts));
  }
}

const Registration kScan{
    {.name = "scan",
     .flags = {{"--scan-width", "N", "Lanes of the scan (default 1024)", set_width, "^scan/"},
               {"--scan-steps", "N",
                fmt::format("Steps of the scan: {} (default 32)", kUnrolledCounts), set_steps,
                "^scan/"}},
     .add_rows = add_rows,
     .summarize = summarize}};

}  // namespace
}  // namespace qkern::bench::scan
