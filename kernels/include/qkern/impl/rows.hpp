// What is done to activations a row at a time: norms and quantizing.
#pragma once

#include <algorithm>
#include <span>

#include "qkern/base/checks.hpp"
#include "qkern/base/entries.hpp"
#include "qkern/engine/parallel.hpp"
#include "qkern/impl/tables.hpp"

namespace qkern::detail {
inline namespace QKERN_FLAGS {

/// Calls `run(first, count)` for runs of rows that together are all of them.
template <class Run>
void for_each_run_of_rows(size_t rows, size_t width, const Options& options, const Run& run) {
  constexpr size_t kValuesPerThread = size_t{1} << 18;
  if (rows == 1) return run(0, 1);
  const Crew crew = crew_for(options, rows * width / kValuesPerThread);
  const size_t share = divide_up(rows, crew.threads);
  parallel_for(divide_up(rows, share), crew, [&](size_t part, size_t) {
    run(part * share, std::min(share, rows - part * share));
  });
}

}  // namespace QKERN_FLAGS

inline namespace QKERN_ENTRIES {

QKERN_LINKAGE void normalize(const char* function, const NormOperands& operands,
                             std::span<float> out, QuantizedGroup* groups, Options options) {
  const Checks check(function);
  options = check.options(options);
  const std::span<const float> x = operands.x;
  const std::span<const float> gamma = operands.gamma;
  const size_t width = gamma.size();
  if (operands.input == NormInput::one_row) {
    check.exactly("gamma", width, x.size());
  } else {
    check.whole_rows(x.size(), width);
  }
  if (operands.beta) check.exactly("beta", operands.beta->size(), width);
  check.exactly("out", out.size(), x.size());
  check.epsilon(operands.eps);
  if (out.data() != x.data()) check.apart("out", out, "x", x);
  check.apart("out", out, "gamma", gamma);
  if (operands.beta) check.apart("out", out, "beta", *operands.beta);
  if (x.empty()) return;

  const NormKernels& kernels = norm_kernels(options.isa);
  const auto norm = [&](size_t first, size_t count) {
    (operands.beta ? kernels.layer_norm : kernels.rms_norm)(
        {x.data() + first * width, gamma.data(), operands.beta ? operands.beta->data() : nullptr,
         count, width, operands.eps, out.data() + first * width});
  };
  const size_t rows = x.size() == width ? 1 : x.size() / width;
  if (groups == nullptr) return for_each_run_of_rows(rows, width, options, norm);
  const auto to_groups = quantize_kernels(options.isa).to_groups;
  for_each_run_of_rows(rows, width, options, [&](size_t first, size_t count) {
    for (size_t row = first; row < first + count; ++row) {
      norm(row, 1);
      to_groups(out.data() + row * width, width, groups + row * divide_up(width, kGroupDepth));
    }
  });
}

QKERN_LINKAGE void copy_and_quantize(const char* function, std::span<const float> a, size_t cols,
                                     std::span<float> out, QuantizedGroup* groups,
                                     Options options) {
  const Checks check(function);
  options = check.options(options);
  if (out.data() != a.data()) check.apart("values()", out, "a", a);
  if (a.empty()) return;
  const auto to_groups = quantize_kernels(options.isa).to_groups;
  for_each_run_of_rows(a.size() / cols, cols, options, [&](size_t first, size_t count) {
    for (size_t row = first; row < first + count; ++row) {
      std::memmove(out.data() + row * cols, a.data() + row * cols, cols * sizeof(float));
      to_groups(a.data() + row * cols, cols, groups + row * divide_up(cols, kGroupDepth));
    }
  });
}

QKERN_LINKAGE float quantize_to_nibbles(std::span<const float> values, std::span<uint8_t> packed,
                                        Options options) {
  const Checks check("quantize_f32_to_int4");
  const QuantizeKernels& kernels = quantize_kernels(check.options(options).isa);
  packed = check.at_least("packed", packed, divide_up(values.size(), 2));
  check.apart("packed", packed, "values", values);
  const float largest = kernels.largest_magnitude(values.data(), values.size());
  if (!is_finite(largest)) check.all_finite("values", values);

  const Scale scale = symmetric_scale(largest, reference::kInt4Limit);
  kernels.to_nibbles(values.data(), values.size(), scale.inverse, packed.data());
  return scale.scale;
}

QKERN_LINKAGE void dequantize_nibbles(std::span<const uint8_t> packed, float scale, size_t count,
                                      std::span<float> out, Options options) {
  const Checks check("dequantize_int4_to_f32");
  const QuantizeKernels& kernels = quantize_kernels(check.options(options).isa);
  packed = check.at_least("packed", packed, divide_up(count, 2));
  out = check.at_least("out", out, count);
  check.apart("out", out, "packed", packed);
  check.finite("scale", scale);
  // Only the reference clamps a product that overflows.
  const bool may_overflow = !is_finite(scale * 8);
  (may_overflow ? reference::kQuantize : kernels)
      .from_nibbles(packed.data(), count, scale, out.data());
}

}  // namespace QKERN_ENTRIES
}  // namespace qkern::detail
