// ceiling/: what this machine can do at most, and what plain loops do.
#include <fmt/format.h>

#include <string_view>
#include <utility>

#include "groups/ceiling/plain_loops.hpp"
#include "harness/group.hpp"
#include "report/run_tables.hpp"
#include "workloads/core_workloads.hpp"
#include "workloads/stress.hpp"

namespace qkern::bench {
namespace {

// The row's own rate is a mean, which interruptions lower. Floors and ratios use the peak.
Workload stress_workload(const Stress& stress, double peak) {
  return {.loop = repeat([stress] { stress.step(); }),
          .counters = {{kPeakCounter, peak}},
          .label = fmt::format("{}, peak {:.1f}", stress.instruction(), peak * 1e-9)};
}

Row stress_row(std::string_view kernel, int threads) {
  return {.name = fmt::format("ceiling/{}/{}", kernel, Mode{threads, Cache::unsaid}.name()),
          .clock = threads == 1 ? Clock::cpu : Clock::wall};
}

Row multiply_row(std::string_view kernel, Multiplier multiplier, Machine machine) {
  Row row = stress_row(kernel, machine.threads);
  row.work.operations = Stress::operations_per_step(multiplier, machine);
  row.prepare = [=] {
    const double peak = multiply_ceiling(multiplier, machine, Ceilings::measured_again);
    return stress_workload(Stress::multiply(multiplier, machine), peak);
  };
  return row;
}

Row read_row(std::string_view kernel, Level level, Machine machine) {
  const std::size_t footprint = footprint_within(level, machine.threads);
  Row row = stress_row(kernel, machine.threads);
  row.work.bytes = Stress::bytes_per_step(footprint, machine.threads);
  row.held_bytes = footprint;
  row.prepare = [=] {
    const double peak = bandwidth_ceiling(footprint, machine, Ceilings::measured_again);
    return stress_workload(Stress::read(footprint, machine), peak);
  };
  return row;
}

struct PlainWeights {
  PlainWeights(std::span<const float> values, std::size_t size)
      : packed(values.size() / 2), scales(size) {
    for (std::size_t row = 0; row < size; ++row) {
      scales[row] = plain::quantize(values.subspan(row * size, size), packed_row(row));
    }
  }

  std::span<std::uint8_t> packed_row(std::size_t row) {
    const std::size_t bytes = scales.size() / 2;
    return std::span(packed).subspan(row * bytes, bytes);
  }

  Buffer<std::uint8_t> packed;
  Buffer<float> scales;
};

Workload plain_from_f32(std::size_t size) {
  for (const Buffer<float>& values : {random_normal(size * size, 1), saw(size * size)}) {
    PlainWeights weights(values, size);
    for (std::size_t row = 0; row < size; ++row) {
      check_quantized(std::span(values).subspan(row * size, size), weights.packed_row(row),
                      weights.scales[row]);
    }
  }
  auto step = [size, values = saw(size * size)] {
    PlainWeights weights(values, size);
    benchmark::DoNotOptimize(&weights);
  };
  return {.loop = repeat(std::move(step)), .error = 0};
}

void add_ceiling_rows(Registry& registry) {
  for (const int threads : {1, Mode::kAllThreads}) {
    const Machine machine{.threads = threads};
    registry.add(multiply_row("int8_multiply", Multiplier::int8, machine));
    registry.add(multiply_row("int4_multiply", Multiplier::int4, machine));
    registry.add(multiply_row("f32_fma", Multiplier::f32, machine));
    registry.add(read_row("read_l1", Level::l1, machine));
    registry.add(read_row("read_l2", Level::l2, machine));
    registry.add(read_row("read_l3", Level::l3, machine));
    registry.add(read_row("read_memory", Level::memory, machine));
  }
  registry.add(quantize_row("ceiling/quantize/plain/4096", 4096, plain::quantize));
  registry.add({.name = "ceiling/from_f32/plain/768x768",
                .work = {.bytes = sizeof(float) * 768 * 768},
                .prepare = [] { return plain_from_f32(768); }});
  registry.add(norm_row("ceiling/layer_norm/plain/768", Norm::layer, 768, [](NormOperands& on) {
    plain::layer_norm(on.x, on.gamma, on.beta, kNormEps, on.out);
  }));
  registry.add(norm_row("ceiling/rms_norm/plain/768", Norm::rms, 768, [](NormOperands& on) {
    plain::rms_norm(on.x, on.gamma, kNormEps, on.out);
  }));
}

const Registration kCeiling{
    {.name = "ceiling", .add_rows = add_ceiling_rows, .summarize = print_against_ceilings}};

}  // namespace
}  // namespace qkern::bench
