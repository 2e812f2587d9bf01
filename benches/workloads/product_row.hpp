// What every row that times products has in common: its name, cost, floor, clock and loop.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "workloads/model_plan.hpp"
#include "workloads/operands.hpp"
#include "workloads/roofline.hpp"
#include "workloads/rotation.hpp"

namespace qkern::bench {

/// Those of f32 and int8 that the format really uses.
std::vector<Activations> activations_for(Format format);

/// "f32", "a8", "a8row" or "bf16"
std::string_view activations_name(Activations activations);

/// "q4_k_a8"
std::string kernel_name(Format format, Activations activations);

/// What one iteration asks of the machine.
struct Cost {
  Work work{};  ///< With everything that is read or written.
  std::size_t weight_bytes = 0;
  Multiplier multiplier = Multiplier::f32;

  /// Takes the other's multiplier.
  Cost& operator+=(const Cost& other);
};

Cost matmul_cost(Format format, Activations activations, Shape shape);

/// All the products that `m` tokens need. Only their weights count as bytes.
std::map<Format, Cost> cost_by_format(const ModelPlan& plan, std::size_t m,
                                      Activations activations);
Cost total_cost(const ModelPlan& plan, std::size_t m);

/// In a cold row only the weights must come from memory; the activations stay in a cache.
Floor floor_of(const Cost& cost, Mode mode, Isa isa = Isa::automatic);

/// A row with the floor and the clock that suit its mode.
Row product_row(std::string name, Mode mode, const Cost& cost, Isa isa,
                std::function<Workload()> prepare);

/// Gives a row that may have several threads the counter `threads_used`, and says so beside it.
Workload noting_threads(Workload workload, Mode mode, int used = last_product_path().threads);

/// Checks the product of one of `matrices`, and then times them in turn.
template <class Matrix>
Workload matmul_workload(Rotation<Matrix> matrices, const std::shared_ptr<Operands<Cpu>>& operands,
                         std::size_t m, Cpu cpu, Cache cache, Sample sample) {
  const Weights& first = matrices.current();
  Workload workload{.error = operands->check(cpu, first, first, m, sample)};
  const auto multiply = [=](const Weights& weights) { operands->multiply(cpu, weights, m); };
  // The rows that ran in between have taken the cache. A long product hardly notices.
  if (cache == Cache::hot && Shape{m, first.rows(), first.cols()}.operations() < 1'000'000'000) {
    workload.settle = [multiply, &first] { multiply(first); };
  }
  workload.loop = rotating_loop(std::move(matrices), cache, multiply);
  return noting_threads(std::move(workload), {cpu.options.threads});
}

}  // namespace qkern::bench
