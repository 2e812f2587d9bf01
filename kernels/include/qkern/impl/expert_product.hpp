// matmul_experts. Each thread takes whole pieces of the work through the driver on its own, since
// an expert's few rows would not repay a parallel step.
#pragma once

#include <algorithm>
#include <span>

#include "qkern/base/scratch.hpp"
#include "qkern/engine/expert_batches.hpp"
#include "qkern/impl/float_product.hpp"

namespace qkern::detail {
inline namespace QKERN_FLAGS {

inline void check_experts(const Checks& check, const Experts& experts, std::span<float> out) {
  const PackedMatrix& first = experts[0];
  const auto name_of = [](const PackedMatrix& weights) {
    return weights.table() != nullptr ? weights.table()->info.name : "f32";
  };
  for (size_t i = 0; i < experts.count; ++i) {
    const PackedMatrix& expert = experts[i];
    if (expert.rows() != first.rows() || expert.cols() != first.cols() ||
        (expert.table() != first.table() && name_of(expert) != name_of(first))) {
      fail_in(check.function(),
              "expert %zu is %s of %zu by %zu, expected the first's %s of %zu by %zu", i,
              name_of(expert).data(), expert.rows(), expert.cols(), name_of(first).data(),
              first.rows(), first.cols());
    }
    check.apart("out", out, "the weights", expert.memory());
  }
}

/// With its stride filled in, and only the choices that are read.
inline Routing checked_routing(const Checks& check, Routing routing, size_t tokens,
                               size_t experts) {
  if (routing.stride == 0) routing.stride = routing.used;
  routing.experts =
      check.rows_of("routing.experts", routing.experts, tokens, routing.used, routing.stride);
  for (size_t start = 0; start < routing.experts.size(); start += routing.stride) {
    for (size_t i = start; i < start + routing.used; ++i) {
      const int32_t expert = routing.experts[i];
      if (expert < -1 || (expert >= 0 && static_cast<size_t>(expert) >= experts)) {
        fail_in(check.function(), "routing.experts[%zu] is %d, expected -1 or an expert below %zu",
                i, expert, experts);
      }
    }
  }
  return routing;
}

/// A call whose arguments are good, and that has outputs.
class ExpertProduct {
 public:
  ExpertProduct(const Experts& experts, const Rows<float>& a, float* out, Activations asked,
                const Options& options)
      : experts_(experts),
        table_(*experts[0].table()),
        a_(a),
        columns_(experts[0].rows()),
        to_{out, columns_, 1, nullptr, false},
        used_(choose_activations(table_.info, a.depth, asked, options.isa)),
        options_(options) {}

  void multiply(const ExpertBatches& sorted, size_t choices) const {
    const Slice share = slice_of(options_.share);
    for (const size_t row : sorted.unrouted(share)) fill_with_zeros(to_.from(row, 0).out, columns_);
    if (options_.isa == Isa::reference) return multiply_on_reference_tier(sorted, share);

    // The crew and its scratch do not depend on how the choices fall, so a warm call never
    // allocates.
    const size_t busy = std::min(choices, experts_.count);
    Crew crew = product_crew(options_, choices / busy, busy * columns_, a_.depth);
    const Room room = room_for(choices, kPassBytes / crew.threads);
    crew.threads = std::clamp<size_t>((kPassBytes + kCrewBytes) / room.bytes, 1, crew.threads);
    const ThreadScratch<Scratch::product> scratch(crew.threads * room.bytes);

    // Several parts a thread, so that others can take over from one that is late.
    constexpr size_t kPartsPerThread = 4;
    const size_t parts = crew.threads > 1 ? crew.threads * kPartsPerThread : 1;
    ProductPath path = last_path;
    parallel_for(parts, crew, [&](size_t part, size_t thread) {
      sorted.for_each_piece(
          parts > 1 ? Slice{part, parts} : share, columns_,
          [&](const ExpertBatch& batch, size_t first, size_t end) {
            ProductPath ran =
                multiply_piece(batch, first, end, room.rows, scratch.data() + thread * room.bytes);
            ran.threads = static_cast<int>(crew.threads);
            if (parts == 1 || (&batch == &sorted.batches().back() && end == columns_)) path = ran;
          });
    });
    last_path = path;
  }

 private:
  /// One thread's scratch, and the most rows of a pass in it.
  struct Room {
    size_t rows;
    size_t bytes;
  };

  [[nodiscard]] const FloatProductKernels& kernels() const { return table_.kernels(options_.isa); }

  [[nodiscard]] Target<float> target_of(size_t expert, size_t first, size_t end) const {
    Destination<float> to = to_.from(0, first);
    to.scale = table_.info.sum_scale;
    return {experts_[expert].panels().part(first, end - first),
            kernels().sets[static_cast<size_t>(used_)], to};
  }

  /// Enough for every kernel, and for all choices going to one expert.
  [[nodiscard]] Room room_for(size_t choices, size_t pass_bytes) const {
    const Target<float> target = target_of(0, 0, columns_);
    const size_t kinds[] = {1, target.kernels->few_rows.from_rows,
                            target.kernels->many_rows.from_rows};
    Driver<float> driver({&target, 1}, kernels().finish);
    Room room{choices, kCacheLine};
    for (const size_t rows : kinds) {
      driver.plan(rows, a_.depth);
      room.rows = std::min(room.rows, driver.rows_that_fit(pass_bytes));
    }
    for (const size_t rows : kinds) {
      driver.plan(rows, a_.depth);
      room.bytes = std::max(room.bytes, driver.plan_scratch(room.rows, {1, nullptr}));
    }
    return room;
  }

  ProductPath multiply_piece(const ExpertBatch& batch, size_t first, size_t end, size_t most_rows,
                             std::byte* scratch) const {
    const Target<float> target = target_of(batch.expert, first, end);
    Rows<float> picked = a_;
    picked.picks = batch.inputs;
    Driver<float> driver({&target, 1}, kernels().finish);
    ProductPath path{};
    for (Slice pass{0, divide_up(batch.rows, most_rows)}; pass.index < pass.count; ++pass.index) {
      const size_t row = pass.start(batch.rows);
      const size_t rows = pass.end(batch.rows) - row;
      driver.plan(rows, a_.depth);
      driver.plan_scratch(rows, {1, nullptr});
      driver.prepare(picked.part(row, rows), scratch);
      path = driver.run(row, batch.outputs);
    }
    return path;
  }

  [[gnu::cold]] void multiply_on_reference_tier(const ExpertBatches& sorted, Slice share) const {
    sorted.for_each_piece(share, columns_, [&](const ExpertBatch& batch, size_t first, size_t end) {
      const Panels panels = experts_[batch.expert].panels().part(first, end - first);
      for (size_t i = 0; i < batch.rows; ++i) {
        multiply_by_reference(table_, panels, a_.row(batch.inputs[i]),
                              to_.from(batch.outputs[i], first), used_);
      }
    });
  }

  const Experts& experts_;
  const FormatTable& table_;
  Rows<float> a_;
  size_t columns_;
  Destination<float> to_;
  Activations used_;
  const Options& options_;
};

}  // namespace QKERN_FLAGS

inline namespace QKERN_ENTRIES {

// NOLINTBEGIN(misc-definitions-in-headers): inline, or included by one file
QKERN_LINKAGE void multiply_experts(const Experts& experts, const Routing& routing,
                                    const FloatInput& input, std::span<float> out,
                                    Options options) {
  const Checks check("matmul_experts");
  options = check.shared_options(options);
  if (experts.count == 0)
    fail_in(check.function(), "experts holds %d matrices, expected at least 1", 0);
  const size_t choices = check.product("m * routing.used", input.m, routing.used);
  const Routing routes = checked_routing(check, routing, input.m, experts.count);
  out = check.at_least("out", out,
                       check.product("m * routing.used * rows", choices, experts[0].rows()));
  check_experts(check, experts, out);
  FloatInput all_rows = input;
  if (routing.row_per_choice) all_rows.m = choices;
  const CheckedInput a = checked_input(check, "a", all_rows, experts[0].cols());
  check_readable(check, a, experts[0]);
  check.apart("out", out, "a", a.values);
  check.apart("out", out, "a", a.groups);
  check.apart("out", out, "routing.experts", routes.experts);
  if (out.empty()) return;

  const Activations asked = input.quantized ? Activations::int8 : options.activations;
  const ExpertProduct product(experts, a.rows, out.data(), asked, options);
  for (size_t first = 0; first < choices; first += ExpertBatches::kMostChoices) {
    const size_t count = std::min(ExpertBatches::kMostChoices, choices - first);
    product.multiply(ExpertBatches(experts.count, routes, first, count), count);
  }
}
// NOLINTEND(misc-definitions-in-headers)

}  // namespace QKERN_ENTRIES
}  // namespace qkern::detail
