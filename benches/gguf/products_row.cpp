#include <fmt/format.h>

#include <chrono>
#include <map>
#include <optional>
#include <vector>

#include "gguf/rows.hpp"
#include "workloads/format_rows.hpp"
#include "workloads/verify.hpp"

namespace qkern::bench {
namespace {

// The products of one format, whose weights are all that must come from memory.
struct FormatPart {
  Work work{};
  Floor floor{};
  Seconds taken{};
};
using FormatParts = std::map<Format, FormatPart>;

FormatParts parts_by_format(const ModelCase& on) {
  FormatParts parts;
  for (const auto& [tensor, matrix, shape] : on.model->plan().products(on.m)) {
    Work& work = parts[*tensor->format].work;
    work.operations += shape.operations();
    work.bytes += Weights::bytes_needed(*tensor->format, shape.n, shape.k);
  }
  for (auto& [format, part] : parts) {
    part.floor = roofline(part.work, matmul_multiplier(format, on.activations), on.variant.machine,
                          on.model->packed_bytes());
  }
  return parts;
}

Work total_work(const FormatParts& parts) {
  Work total;
  for (const auto& [format, part] : parts) {
    total.operations += part.work.operations;
    total.bytes += part.work.bytes;
  }
  return total;
}

// Every product of one batch, in order.
class ProductSequence {
 public:
  explicit ProductSequence(const ModelCase& on) : on_(on), parts_(parts_by_format(on)) {
    const ModelPlan& plan = on.model->plan();
    for (const auto& [tensor, matrix, shape] : plan.products(on.m)) {
      steps_.push_back({on.model->packed(*tensor), matrix, plan.matrices_used(*tensor), shape.m,
                        &parts_.at(*tensor->format), tensor->name});
    }
  }
  ProductSequence(const ProductSequence&) = delete;
  ProductSequence& operator=(const ProductSequence&) = delete;

  [[nodiscard]] Findings check() const {
    Findings findings;
    for (const Step& step : steps_) {
      try {
        on_.operands->check(step.matrices[step.matrix].weights, step.m, on_.options(), findings);
      } catch (const WrongResult& error) {
        throw std::runtime_error(fmt::format("{}: {}", step.name, error.what()));
      }
    }
    return findings;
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
  struct Step {
    std::span<const PackedMatrix> matrices;
    std::size_t matrix;
    std::size_t matrices_used;
    std::size_t m;
    FormatPart* part;
    std::string_view name;
  };

  void run_once() {
    const Options options = on_.options();
    auto start = std::chrono::steady_clock::now();
    for (Step& step : steps_) {
      on_.operands->multiply(step.matrices[step.matrix].weights, step.m, options);
      // The next batch goes to other experts, which no cache holds.
      step.matrix = (step.matrix + step.matrices_used) % step.matrices.size();
      const auto end = std::chrono::steady_clock::now();
      step.part->taken += end - start;
      start = end;
    }
  }

  void add_counters(benchmark::State& state) const {
    state.counters["tokens_per_second"] = {static_cast<double>(on_.m),
                                           benchmark::Counter::kIsIterationInvariantRate};
    const auto all_bytes = static_cast<double>(total_work(parts_).bytes);
    Seconds all_time{};
    for (const auto& [format, part] : parts_) all_time += part.taken;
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
  FormatParts parts_;
  std::vector<Step> steps_;
};

Workload products_workload(const ModelCase& on) {
  const auto sequence = std::make_shared<ProductSequence>(on);
  const Findings findings = sequence->check();
  Workload workload{.loop = [sequence](benchmark::State& state) { return sequence->time(state); },
                    .error = findings.error};
  double& left_out = workload.counters["left_out_share"];
  for (const LeftOut& type : on.model->plan().left_out()) left_out += type.byte_share;
  if (left_out > 0) workload.label = fmt::format("leaves out {:.3g}% of the bytes", 100 * left_out);
  on.variant.note_threads(findings.threads, workload);
  return workload;
}

}  // namespace

Row products_row(const ModelCase& on) {
  const FormatParts parts = parts_by_format(on);
  return {.name = fmt::format("gguf/products_{}/{}t/{}", activations_name(on.activations),
                              on.options().threads, on.m),
          .work = total_work(parts),
          .floor =
              [parts](Ceilings ceilings) {
                double floor_ns = 0;
                for (const auto& [format, part] : parts) floor_ns += part.floor(ceilings);
                return floor_ns;
              },
          .clock = on.variant.clock(),
          .contest = kGgufContest,
          // The runner counts the shared weights against each row, and so drops a large model's
          // workloads at every turn. This copy saves checking them again.
          .prepare =
              [on, workload = std::optional<Workload>()]() mutable {
                if (!workload) workload = products_workload(on);
                return *workload;
              }};
}

}  // namespace qkern::bench
