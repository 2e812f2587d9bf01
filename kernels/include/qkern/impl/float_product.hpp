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

inline Destination<float> destination_of(const FloatTarget& target) noexcept {
  const Output& output = target.output;
  return {target.out.data(), stride_of(target), output.scale,
          output.bias.empty() ? nullptr : output.bias.data(), output.accumulate};
}

/// The reference tier shares nothing with the driver, and uses one thread.
[[gnu::cold]] inline void multiply_by_reference(const FloatTarget& target, const Rows<float>& a,
                                                bool as_int8) {
  constexpr size_t kBatch = 16;  // rows that share one decoding of the weights
  const FormatTable& table = *target.weights->table();
  const Panels panels = target.weights->panels();
  const Destination<float> to = destination_of(target);
  const size_t groups = divide_up(a.depth, kGroupDepth);
  as_int8 = as_int8 && !table.info.is_float;
  const ThreadScratch<Scratch::product> scratch(as_int8 ? std::min(a.count, kBatch) * groups *
                                                              sizeof(QuantizedGroup)
                                                        : a.depth * sizeof(float));
  for (size_t first = 0; first < a.count; first += kBatch) {
    Rows<float> batch = a.part(first, std::min(kBatch, a.count - first));
    if (as_int8 && batch.quantized == nullptr) {
      auto* const quantized = reinterpret_cast<QuantizedGroup*>(scratch.data());
      for (size_t i = 0; i < batch.count; ++i) {
        reference::to_groups(batch.part(i, 1).values, a.depth, quantized + i * groups);
      }
      batch.quantized = quantized;
    }
    for (size_t j = 0; j < panels.rows; ++j) {
      float sums[kBatch];
      if (as_int8) {
        table.int8_sums(panels, j, batch, sums);
      } else {
        auto* const weights = reinterpret_cast<float*>(scratch.data());
        table.dequantize_row(panels, j, weights);
        for (size_t i = 0; i < batch.count; ++i) {
          sums[i] = reference::f32_sum(batch.part(i, 1).values, weights, a.depth);
        }
      }
      for (size_t i = 0; i < batch.count; ++i) {
        reference::finish(sums[i], as_int8 ? panels.scales : nullptr, to, first + i, j);
      }
    }
  }
  last_path = {Isa::reference, as_int8 ? Activations::int8 : Activations::f32, Tiles::none, 1};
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
  const bool as_int8 = input.quantized || options.activations == Activations::int8;

  Target<float> batch[kMostTargets];
  size_t batched = 0;
  Finish<float> finish = nullptr;
  for (size_t i = 0; i < targets.count; ++i) {
    const FloatTarget target = targets.at(targets.list, i);
    if (target.weights->rows() != 0 && options.isa == Isa::reference) {
      multiply_by_reference(target, a, as_int8);
    } else if (target.weights->rows() != 0) {
      const FloatProductKernels& kernels = target.weights->table()->kernels(options.isa);
      batch[batched++] = {target.weights->panels(), as_int8 ? &kernels.int8 : &kernels.f32,
                          destination_of(target)};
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
