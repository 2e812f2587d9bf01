#include "groups/gguf/product_rows.hpp"

#include <fmt/format.h>

#include <chrono>
#include <map>
#include <optional>
#include <vector>

#include "support/progress.hpp"
#include "workloads/product_row.hpp"
#include "workloads/routed_product.hpp"
#include "workloads/sweeps.hpp"

namespace qkern::bench {
namespace {

// Timed one after another on a shared host, rows drift so far that a cold one can beat a hot one.
constexpr const char* kContest = "gguf";

struct ModelCase {
  ModelFile* model;
  // All rows share one, so that alternating rows add no memory. The first to run builds it.
  std::function<std::shared_ptr<Operands<Cpu>>()> operands;
  Cpu cpu;
  std::size_t m;
};

// Stopping the clocks takes up to a microsecond, so small matrices are evicted several at a time.
Rotation<std::reference_wrapper<const Weights>> first_matrices(ModelFile& model,
                                                               const MatrixKind& kind,
                                                               Cache cache) {
  constexpr std::size_t kEnoughBytes = std::size_t{4} << 20;
  const std::size_t bytes = Weights::bytes_needed(kind.format, kind.rows, kind.cols);
  const std::size_t most =
      cache == Cache::hot ? 1 : std::clamp<std::size_t>(kEnoughBytes / bytes, 1, 16);
  std::vector<std::reference_wrapper<const Weights>> matrices;
  for (const GgufTensor* tensor : kind.tensors) {
    for (const Weights& matrix : model.packed(*tensor)) {
      if (matrices.size() < most) matrices.emplace_back(matrix);
    }
  }
  return Rotation(std::move(matrices));
}

Row matrix_row(const ModelCase& on, const MatrixKind& kind, Cache cache) {
  const Options& options = on.cpu.options;
  const RowName name{"gguf",
                     kernel_name(kind.format, options.activations),
                     "",
                     {options.threads, cache},
                     {on.m, kind.rows, kind.cols}};
  return product_row(name.text(), name.mode,
                     matmul_cost(kind.format, options.activations, name.shape), Isa::automatic,
                     [on, &kind, cache] {
                       return matmul_workload(first_matrices(*on.model, kind, cache), on.operands(),
                                              on.m, on.cpu, cache, kSpot);
                     });
}

// The products of one format, whose weights are all that must come from memory.
struct FormatPart {
  Work work{};
  Floor floor{};
  Seconds taken{};
};
using FormatParts = std::map<Format, FormatPart>;

FormatParts parts_by_format(const ModelCase& on) {
  FormatParts parts;
  for (const auto& [format, cost] :
       cost_by_format(on.model->plan(), on.m, on.cpu.options.activations)) {
    parts[format] = {cost.work,
                     roofline(cost.work, cost.multiplier, {.threads = on.cpu.options.threads},
                              on.model->packed_bytes())};
  }
  return parts;
}

// Every product of one batch, in order.
class ProductSequence {
 public:
  explicit ProductSequence(const ModelCase& on)
      : on_(on), operands_(on.operands()), parts_(parts_by_format(on)) {
    std::size_t inputs = 0;
    std::size_t outputs = 0;
    for (const auto& [tensor, matrix, shape, experts_used] : on.model->plan().products(on.m)) {
      if (matrix != 0) continue;
      const std::span<const Weights> matrices = on.model->packed(*tensor);
      Step& step = steps_.emplace_back(Step{tensor, matrices.data(), shape.m, {}});
      if (matrices.size() == 1) continue;
      // Only the projections that widen a token share its row among their experts.
      const bool shares_rows = tensor->name.find("_up") != std::string::npos ||
                               tensor->name.find("_gate") != std::string::npos;
      step.routed.emplace(matrices, on.m, experts_used, !shares_rows);
      inputs = std::max(inputs, step.routed->input_values());
      outputs = std::max(outputs, step.routed->output_values());
    }
    on.model->require_room(static_cast<double>(inputs + outputs) * sizeof(float));
    routed_a_ = random_normal(inputs, kActivationSeed);
    routed_out_.resize(outputs);
  }

  [[nodiscard]] Workload check() {
    Workload workload{.error = 0};
    int threads = 1;
    for (const auto& [tensor, weights, m, routed] : steps_) {
      show_progress(fmt::format("Checking {}", tensor->name));
      try {
        workload.error = std::max(*workload.error,
                                  routed ? routed->check(routed_a_, routed_out_, on_.cpu.options)
                                         : operands_->check(on_.cpu, *weights, *weights, m, kSpot));
      } catch (const WrongResult& wrong) {
        throw wrong.where(fmt::format("in {}, ", tensor->name));
      }
      threads = std::max(threads, last_product_path().threads);
    }
    double& left_out = workload.counters["left_out_share"];
    for (const LeftOut& type : on_.model->plan().left_out()) left_out += type.byte_share;
    if (left_out > 0)
      workload.label = fmt::format("leaves out {:.3g}% of the bytes", 100 * left_out);
    return noting_threads(workload, {on_.cpu.options.threads}, threads);
  }

  Seconds time(benchmark::State& state) {
    for (auto& [format, part] : parts_) part.taken = {};
    Slices slices(state);
    while (benchmark::IterationCount left = slices.next()) {
      for (; left != 0; --left) run_once();
    }
    add_counters(state);
    return slices.taken();
  }

 private:
  // One call: a plain product of `m` rows, or all of a tensor's experts.
  struct Step {
    const GgufTensor* tensor;
    const Weights* weights;
    std::size_t m;
    std::optional<RoutedProduct> routed;
  };

  void run_once() {
    auto start = std::chrono::steady_clock::now();
    for (auto& [tensor, weights, m, routed] : steps_) {
      if (routed) {
        routed->multiply(routed_a_, routed_out_, on_.cpu.options);
        routed->move_on();
      } else {
        operands_->multiply(on_.cpu, *weights, m);
      }
      const auto end = std::chrono::steady_clock::now();
      parts_[*tensor->format].taken += end - std::exchange(start, end);
    }
  }

  void add_counters(benchmark::State& state) const {
    state.counters["tokens_per_second"] = {static_cast<double>(on_.m),
                                           benchmark::Counter::kIsIterationInvariantRate};
    double all_bytes = 0;
    Seconds all_time{};
    for (const auto& [format, part] : parts_) {
      all_bytes += static_cast<double>(part.work.bytes);
      all_time += part.taken;
    }
    for (const auto& [format, part] : parts_) {
      const std::string name(format_name(format));
      const double time_share = part.taken / all_time;
      state.counters["time_share_" + name] = time_share;
      state.counters["byte_share_" + name] = static_cast<double>(part.work.bytes) / all_bytes;
      // As a rate, it follows the row's own clock.
      state.counters["roofline_" + name] = {1e-9 * part.floor(Ceilings::remembered) / time_share,
                                            benchmark::Counter::kIsIterationInvariantRate};
    }
  }

  ModelCase on_;
  std::shared_ptr<Operands<Cpu>> operands_;
  std::vector<Step> steps_;
  Buffer<float> routed_a_;
  Buffer<float> routed_out_;
  FormatParts parts_;
};

Row products_row(const ModelCase& on) {
  const Options& options = on.cpu.options;
  const RowName name{"gguf",
                     fmt::format("products_{}", activations_name(options.activations)),
                     "",
                     {options.threads, Cache::unsaid},
                     {on.m}};
  // The runner counts the shared weights against each row, and so drops a large model's workloads
  // at every turn. This copy saves checking them again.
  Row row = product_row(name.text(), name.mode, total_cost(on.model->plan(), on.m), Isa::automatic,
                        [on, kept = std::make_shared<Workload>()] {
                          if (kept->loop) return *kept;
                          const auto sequence = std::make_shared<ProductSequence>(on);
                          *kept = sequence->check();
                          kept->loop = [sequence](benchmark::State& state) {
                            return sequence->time(state);
                          };
                          return *kept;
                        });
  row.floor = [parts = parts_by_format(on)](Ceilings ceilings) {
    double floor_ns = 0;
    for (const auto& [format, part] : parts) floor_ns += part.floor(ceilings);
    return floor_ns;
  };
  return row;
}

}  // namespace

void add_model_product_rows(Registry& registry, ModelFile& model) {
  const std::vector<std::size_t> batches = batches_or({1, 32});
  const Shape largest = largest_shape(model.plan(), std::ranges::max(batches));
  model.require_room(static_cast<double>(largest.m * sizeof(float)) *
                     static_cast<double>(largest.n + largest.k));
  const auto operands = [largest, kept = std::make_shared<std::shared_ptr<Operands<Cpu>>>()] {
    return *kept ? *kept : *kept = std::make_shared<Operands<Cpu>>(largest);
  };
  const auto on = [&](Activations activations, int threads, std::size_t m) {
    return ModelCase{&model, operands, {{.threads = threads, .activations = activations}}, m};
  };
  const auto add = [&](Row row) {
    row.contest = kContest;
    registry.add(std::move(row));
  };
  for (const MatrixKind& kind : model.plan().kinds()) {
    for (const Activations activations : activations_for(kind.format)) {
      for (const std::size_t m : batches) {
        for (const int threads : threads_or({1})) {
          for (const Cache cache : {Cache::hot, Cache::cold})
            add(matrix_row(on(activations, threads, m), kind, cache));
        }
      }
    }
  }
  for (const Activations activations : {Activations::int8, Activations::f32}) {
    for (const int threads : exact_thread_counts()) {
      for (const std::size_t m : batches) add(products_row(on(activations, threads, m)));
    }
  }
}

}  // namespace qkern::bench
