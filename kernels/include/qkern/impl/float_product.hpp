// Products with f32 output: their checks, and the choice of kernels.
#pragma once

#include <span>

#include "qkern/base/checks.hpp"
#include "qkern/base/entries.hpp"
#include "qkern/engine/product.hpp"
#include "qkern/impl/reference_product.hpp"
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

/// Activations whose size has been checked.
struct CheckedInput {
  Rows<float> rows;
  std::span<const float> values;
  std::span<const QuantizedGroup> groups;
};

inline CheckedInput checked_input(const Checks& check, const char* name, const FloatInput& input,
                                  size_t cols) {
  const size_t m = input.m;
  if (input.quantized && input.stride != cols) {
    fail_in(check.function(), "a has %zu columns, expected the weights' %zu", input.stride, cols);
  }
  static_cast<void>(check.product("m * cols", m, cols));
  const auto groups = input.quantized.value_or(std::span<const QuantizedGroup>());
  if (!groups.empty() && input.values.empty()) {
    return {{nullptr, m, cols, 0, groups.data()}, {}, groups};
  }
  const size_t stride = input.stride != 0 ? input.stride : cols;
  const std::span<const float> values = check.rows_of(name, input.values, m, cols, stride);
  return {{values.data(), m, cols, cols != 0 ? stride : 0, groups.data()}, values, groups};
}

/// Weights in a float format read the floats, which a view of quantized rows lacks.
inline void check_readable(const Checks& check, const CheckedInput& a,
                           const PackedMatrix& weights) {
  if (a.values.empty() && !a.groups.empty() && weights.rows() != 0 &&
      weights.table()->info.is_float) {
    fail_in(check.function(),
            "a is a view of quantized rows and the weights are %s; expected floats for those",
            weights.table()->info.name.data());
  }
}

inline Rows<float> checked_rows(const Checks& check, const ProductNames& names,
                                const FloatTargets& targets, const FloatInput& input) {
  const size_t m = input.m;
  const size_t cols = targets[0].weights->cols();
  const CheckedInput a = checked_input(check, names.a, input, cols);
  for (size_t i = 0; i < targets.count; ++i) {
    const FloatTarget target = targets[i];
    if (target.weights->cols() != cols) {
      fail_in(names.function, "weights %zu have %zu columns, expected the first's %zu", i,
              target.weights->cols(), cols);
    }
    const std::span<float> out = checked_output(check, names, target, m);
    check_readable(check, a, *target.weights);
    check.apart(names.out, out, names.a, a.groups);
    if (collide(rows_of(target), {a.values.data(), cols, a.rows.stride}, m))
      check.apart(names.out, out, names.a, a.values);
    for (size_t j = 0; j < targets.count; ++j) {
      const FloatTarget other = j == i ? target : targets[j];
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
  return a.rows;
}

inline Destination<float> destination_of(const FloatTarget& target) noexcept {
  const Output& output = target.output;
  return {target.out.data(), stride_of(target), output.scale,
          output.bias.empty() ? nullptr : output.bias.data(), output.accumulate};
}

/// The matrices' columns side by side, each in whole panels.
inline size_t columns_of(const FloatTargets& targets) noexcept {
  size_t columns = 0;
  for (size_t i = 0; i < targets.count; ++i) {
    columns += round_up(targets[i].weights->rows(), kPanelRows);
  }
  return columns;
}

}  // namespace QKERN_FLAGS

inline namespace QKERN_ENTRIES {

// NOLINTBEGIN(misc-definitions-in-headers): inline, or included by one file
QKERN_LINKAGE void multiply(const ProductNames& names, const FloatTargets& targets,
                            const FloatInput& input, Options options) {
  const Checks check(names.function);
  options = check.shared_options(options);
  if (targets.count == 0) return;
  const Rows<float> all_rows = checked_rows(check, names, targets, input);
  const SharedOutputs part =
      outputs_of(slice_of(options.share), all_rows.count, columns_of(targets));
  if (part.rows == 0) return;
  const Rows<float> a = all_rows.part(part.first_row, part.rows);
  const Activations asked = input.quantized ? Activations::int8 : options.activations;

  Target<float> batch[kMostTargets];
  size_t batched = 0;
  Finish<float> finish = nullptr;
  for (size_t i = 0, before = 0; i < targets.count; ++i) {
    const FloatTarget target = targets[i];
    const size_t rows = target.weights->rows();
    const size_t first = std::max(part.first_column, before) - before;
    const size_t end = std::min(rows, std::max(part.end_column, before) - before);
    before += round_up(rows, kPanelRows);
    if (first < end) {
      const FormatTable& table = *target.weights->table();
      const Panels panels = target.weights->panels().part(first, end - first);
      Destination<float> to = destination_of(target).from(part.first_row, first);
      const Activations used = choose_activations(table.info, a.depth, asked, options.isa);
      if (options.isa == Isa::reference) {
        multiply_by_reference(table, panels, a, to, used);
        continue;
      }
      const FloatProductKernels& kernels = table.kernels(options.isa);
      to.scale *= table.info.sum_scale;
      batch[batched++] = {panels, kernels.sets[static_cast<size_t>(used)], to};
      finish = kernels.finish;
    }
    if (batched == kMostTargets || (batched != 0 && i + 1 == targets.count)) {
      multiply_in_passes<float>({batch, std::exchange(batched, 0)}, a, finish, options);
    }
  }
}
// NOLINTEND(misc-definitions-in-headers)

}  // namespace QKERN_ENTRIES
}  // namespace qkern::detail
