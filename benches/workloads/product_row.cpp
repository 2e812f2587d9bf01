#include "workloads/product_row.hpp"

#include <fmt/format.h>

#include <array>
#include <utility>

#include "harness/free_memory.hpp"

namespace qkern::bench {

std::vector<Activations> activations_for(Format format) {
  std::vector<Activations> kinds{Activations::f32};
  const Activations used = activations_used(format, 0, {.activations = Activations::int8});
  if (used != Activations::f32) kinds.push_back(used);
  return kinds;
}

std::string_view activations_name(Activations activations) {
  constexpr std::array<std::string_view, all_activations.size()> kNames{"f32", "a8", "a8row",
                                                                        "bf16"};
  return kNames.at(static_cast<std::size_t>(activations));
}

std::string kernel_name(Format format, Activations activations) {
  return fmt::format("{}_{}", format_name(format), activations_name(activations));
}

Cost& Cost::operator+=(const Cost& other) {
  work.operations += other.work.operations;
  work.bytes += other.work.bytes;
  weight_bytes += other.weight_bytes;
  multiplier = other.multiplier;
  return *this;
}

Cost matmul_cost(Format format, Activations activations, Shape shape) {
  // Every quantized format can use the byte multiplier, those of 8 bits by moving the signs.
  constexpr std::array<Multiplier, all_activations.size()> kMultipliers{
      Multiplier::f32, Multiplier::int4, Multiplier::int4, Multiplier::bf16};
  const Activations used =
      activations_used(format, 0, {.activations = activations, .isa = Isa::reference});
  const std::size_t weights = Weights::bytes_needed(format, shape.n, shape.k);
  return {{shape.operations(), weights + shape.m * (shape.k + shape.n) * sizeof(float)},
          weights,
          kMultipliers.at(static_cast<std::size_t>(used))};
}

std::map<Format, Cost> cost_by_format(const ModelPlan& plan, std::size_t m,
                                      Activations activations) {
  std::map<Format, Cost> costs;
  for (const ModelProduct& product : plan.products(m)) {
    Cost cost = matmul_cost(*product.tensor->format, activations, product.shape);
    cost.work.bytes = cost.weight_bytes;
    costs[*product.tensor->format] += cost;
  }
  return costs;
}

Cost total_cost(const ModelPlan& plan, std::size_t m) {
  Cost total;
  for (const auto& [format, cost] : cost_by_format(plan, m, Activations::f32)) total += cost;
  return total;
}

Floor floor_of(const Cost& cost, Mode mode, Isa isa) {
  const Machine machine{isa, mode.threads};
  if (!mode.is_cold()) return roofline(cost.work, cost.multiplier, machine);
  return roofline({cost.work.operations, cost.weight_bytes}, cost.multiplier, machine, SIZE_MAX);
}

Row product_row(std::string name, Mode mode, const Cost& cost, Isa isa,
                std::function<Workload()> prepare) {
  return {.name = std::move(name),
          .work = cost.work,
          .floor = floor_of(cost, mode, isa),
          .clock = mode.is_threaded() ? Clock::wall : Clock::cpu,
          .prepare = [prepare = std::move(prepare)] {
            return_free_memory();
            return prepare();
          }};
}

Workload noting_threads(Workload workload, Mode mode, int used) {
  if (!mode.is_threaded()) return workload;
  workload.counters["threads_used"] = used;
  workload.add_label(fmt::format("{} thread{}", used, used == 1 ? "" : "s"));
  return workload;
}

}  // namespace qkern::bench
