// Products with f32 output: their checks, and the choice of kernels.
#pragma once

#include <span>

#include "qkern/base/checks.hpp"
#include "qkern/base/entries.hpp"
#include "qkern/engine/driver.hpp"
#include "qkern/impl/tables.hpp"

namespace qkern::detail {
inline namespace QKERN_FLAGS {

inline size_t stride_of(const FloatTarget& target) noexcept {
  return target.output.stride != 0 ? target.output.stride : target.weights->rows();
}

inline RowsAt rows_of(const FloatTarget& target) noexcept {
  return {target.out.data(), target.weights->rows(), stride_of(target)};
}

/// The part of `out` that the product writes to.
inline std::span<float> checked_output(const Checks& check, const ProductNames& names,
                                       const FloatTarget& target, size_t m) {
  static_cast<void>(check.product("m * rows", m, target.weights->rows()));
  return check.rows_of(names.out, target.out, m, target.weights->rows(), stride_of(target));
}

inline Rows<float> checked_rows(const Checks& check, const ProductNames& names,
                                const FloatTargets& targets, const FloatInput& input) {
  const size_t m = input.m;
  const size_t cols = targets.at(targets.list, 0).weights->cols();
  if (input.quantized && input.stride != cols) {
    fail_in(names.function, "a has %zu columns, expected the weights' %zu", input.stride, cols);
  }
  static_cast<void>(check.product("m * cols", m, cols));
  const size_t stride = input.stride != 0 ? input.stride : cols;
  const std::span<const float> a = check.rows_of(names.a, input.values, m, cols, stride);

  for (size_t i = 0; i < targets.count; ++i) {
    const FloatTarget target = targets.at(targets.list, i);
    if (target.weights->cols() != cols) {
      fail_in(names.function, "weights %zu have %zu columns, expected the first's %zu", i,
              target.weights->cols(), cols);
    }
    const std::span<float> out = checked_output(check, names, target, m);
    if (collide(rows_of(target), {a.data(), cols, stride}, m))
      check.apart(names.out, out, names.a, a);
    for (size_t j = 0; j < targets.count; ++j) {
      const FloatTarget other = j == i ? target : targets.at(targets.list, j);
      const PackedMatrix& weights = *other.weights;
      check.against_weights(weights, names.scale, other.output.scale, names.out, out);
      if (!other.output.bias.empty()) {
        check.apart(names.out, out, "output.bias",
                    check.at_least("output.bias", other.output.bias, weights.rows()));
      }
      if (j < i && collide(rows_of(target), rows_of(other), m)) {
        fail_in(names.function, "outputs %zu and %zu overlap, expected no overlap", j, i);
      }
    }
  }
  return {a.data(), m, cols, cols != 0 ? stride : 0,
          input.quantized ? input.quantized->data() : nullptr};
}

inline Destination<float> destination_of(const FloatTarget& target, float sum_scale) noexcept {
  const Output& output = target.output;
  return {target.out.data(), stride_of(target), output.scale * sum_scale,
          output.bias.empty() ? nullptr : output.bias.data(), output.accumulate};
}

/// The reference tier, which shares nothing with the driver, for f32 and bf16 activations.
[[gnu::cold]] inline void multiply_floats_by_reference(const FloatTarget& target,
                                                       const Rows<float>& a, Activations used) {
  const Panels panels = target.weights->panels();
  const Destination<float> to = destination_of(target, 1);
  const ThreadScratch<Scratch::product> scratch(a.depth * sizeof(float));
  auto* const weights = reinterpret_cast<float*>(scratch.data());
  for (size_t j = 0; j < panels.rows; ++j) {
    target.weights->table()->dequantize_row(panels, j, weights);
    for (size_t i = 0; i < a.count; ++i) {
      const float sum = reference::float_sum(a.part(i, 1).values, weights, a.depth, used);
      reference::finish(sum, nullptr, to, i, j);
    }
  }
}

/// The same for int8 and int8_row activations.
[[gnu::cold]] inline void multiply_bytes_by_reference(const FloatTarget& target,
                                                      const Rows<float>& a, Activations used) {
  constexpr size_t kBatch = 16;  // rows that share one decoding of the weights
  const FormatTable& table = *target.weights->table();
  const Panels panels = target.weights->panels();
  const Destination<float> to = destination_of(target, table.info.sum_scale);
  const bool by_row = used == Activations::int8_row;
  const size_t groups = divide_up(a.depth, kGroupDepth);
  const ThreadScratch<Scratch::product> scratch(std::min(a.count, kBatch) * groups *
                                                sizeof(QuantizedGroup));
  for (size_t first = 0; first < a.count; first += kBatch) {
    Rows<float> batch = a.part(first, std::min(kBatch, a.count - first));
    if (batch.quantized == nullptr) {
      auto* const quantized = reinterpret_cast<QuantizedGroup*>(scratch.data());
      const auto quantize = by_row ? reference::to_groups_of_one_scale : reference::to_groups;
      for (size_t i = 0; i < batch.count; ++i) {
        quantize(batch.part(i, 1).values, a.depth, quantized + i * groups);
      }
      batch.quantized = quantized;
    }
    for (size_t j = 0; j < panels.rows; ++j) {
      float sums[kBatch];
      (by_row ? table.int8_row_sums : table.int8_sums)(panels, j, batch, sums);
      for (size_t i = 0; i < batch.count; ++i) {
        reference::finish(sums[i], panels.scales, to, first + i, j);
      }
    }
  }
}

inline void multiply_by_reference(const FloatTarget& target, const Rows<float>& a,
                                  Activations used) {
  const bool floats = used == Activations::f32 || used == Activations::bf16;
  (floats ? multiply_floats_by_reference : multiply_bytes_by_reference)(target, a, used);
  last_path = {Isa::reference, used, Tiles::none, 1};
}

}  // namespace QKERN_FLAGS

inline namespace QKERN_ENTRIES {

// NOLINTBEGIN(misc-definitions-in-headers): inline, or included by one file
QKERN_LINKAGE void multiply(const ProductNames& names, const FloatTargets& targets,
                            const FloatInput& input, Options options) {
  const Checks check(names.function);
  options = check.options(options);
  if (targets.count == 0) return;
  const Rows<float> a = checked_rows(check, names, targets, input);
  if (a.count == 0) return;
  const Activations asked = input.quantized ? Activations::int8 : options.activations;

  Target<float> batch[kMostTargets];
  size_t batched = 0;
  Finish<float> finish = nullptr;
  for (size_t i = 0; i < targets.count; ++i) {
    const FloatTarget target = targets.at(targets.list, i);
    if (target.weights->rows() != 0) {
      const FormatTable& table = *target.weights->table();
      const Activations used = choose_activations(table.info, a.depth, asked, options.isa);
      if (options.isa == Isa::reference) {
        multiply_by_reference(target, a, used);
        continue;
      }
      const FloatProductKernels& kernels = table.kernels(options.isa);
      batch[batched++] = {target.weights->panels(), kernels.sets[static_cast<size_t>(used)],
                          destination_of(target, table.info.sum_scale)};
      finish = kernels.finish;
    }
    if (batched == kMostTargets || (batched != 0 && i + 1 == targets.count)) {
      Driver<float>::multiply({batch, std::exchange(batched, 0)}, a, finish, options);
    }
  }
}
// NOLINTEND(misc-definitions-in-headers)

}  // namespace QKERN_ENTRIES
}  // namespace qkern::detail
