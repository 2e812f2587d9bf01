// What is done to activations a row at a time: norms and quantizing.
#pragma once

#include <algorithm>
#include <span>

#include "qkern/base/checks.hpp"
#include "qkern/base/entries.hpp"
#include "qkern/engine/partition.hpp"
#include "qkern/impl/tables.hpp"

namespace qkern::detail {
inline namespace QKERN_FLAGS {

/// Calls `run(first, count)` for runs of rows that together are all of them.
template <class Run>
void for_each_run_of_rows(size_t rows, size_t width, const Options& options, const Run& run) {
  constexpr size_t kValuesPerThread = size_t{1} << 18;

  const Crew crew = crew_for(options, rows * width / kValuesPerThread);
  const size_t each = divide_up(rows, crew.threads);
  parallel_for(divide_up(rows, each), crew,
               [&](size_t part, size_t) { run(part * each, std::min(each, rows - part * each)); });
}

/// Shorter rows put their groups where a QuantizedActivations' later values were.
inline void check_groups(const Checks& check, QuantizedGroup* groups, size_t values, size_t cols,
                         const char* name, std::span<const float> input) {
  if (cols == 0) return;
  check.apart("the result", std::span(groups, values / cols * divide_up(cols, kGroupDepth)), name,
              input);
}

/// The options, resolved.
[[gnu::always_inline]] inline Options checked_norm(const NormCall& call, const float* beta,
                                                   size_t beta_size) {
  const Checks check(call.function);
  const Options options = check.options(call.options);
  const size_t width = call.gamma.size();
  if (call.input == NormInput::one_row) {
    check.exactly("gamma", width, call.x.size());
  } else {
    check.whole_rows(call.x.size(), width);
  }
  check.exactly("beta", beta_size, width);
  check.exactly("out", call.out.size(), call.x.size());
  check.epsilon(call.eps);
  if (call.out.data() != call.x.data()) check.apart("out", call.out, "x", call.x);
  check.apart("out", call.out, "gamma", call.gamma);
  const std::span shifts(beta, beta != nullptr ? beta_size : 0);
  check.apart("out", call.out, "beta", shifts);
  if (call.groups != nullptr) {
    check_groups(check, call.groups, call.x.size(), width, "x", call.x);
    check_groups(check, call.groups, call.x.size(), width, "gamma", call.gamma);
    check_groups(check, call.groups, call.x.size(), width, "beta", shifts);
  }
  return options;
}

inline void run_norm(Norm norm, const NormCall& call, const float* beta, const Options& options) {
  if (call.x.empty()) return;
  const size_t width = call.gamma.size();
  const auto run_rows = [&](size_t first, size_t count) {
    norm({call.x.data() + first * width, call.gamma.data(), beta, count, width, call.eps,
          call.out.data() + first * width});
  };
  if (call.x.size() == width && call.groups == nullptr) return run_rows(0, 1);
  for_each_run_of_rows(call.x.size() / width, width, options, [&](size_t first, size_t count) {
    if (call.groups == nullptr) return run_rows(first, count);
    for (size_t row = first; row < first + count; ++row) {
      run_rows(row, 1);
      quantize_kernels(options.isa)
          .to_groups(call.out.data() + row * width, width,
                     call.groups + row * divide_up(width, kGroupDepth));
    }
  });
}

}  // namespace QKERN_FLAGS

inline namespace QKERN_ENTRIES {

// NOLINTBEGIN(misc-definitions-in-headers): inline, or included by one file
QKERN_LINKAGE void normalize_layers(const NormCall& call, std::span<const float> beta) {
  const Options options = checked_norm(call, beta.data(), beta.size());
  run_norm(layer_norm_kernel(options.isa), call, beta.data(), options);
}

QKERN_LINKAGE void normalize_by_rms(const NormCall& call) {
  const Options options = checked_norm(call, nullptr, call.gamma.size());
  run_norm(rms_norm_kernel(options.isa), call, nullptr, options);
}

QKERN_LINKAGE void copy_and_quantize(const char* function, std::span<const float> a, size_t cols,
                                     std::span<float> out, QuantizedGroup* groups,
                                     Options options) {
  const Checks check(function);
  options = check.options(options);
  if (out.data() != a.data()) check.apart("values()", out, "a", a);
  check_groups(check, groups, a.size(), cols, "a", a);
  if (a.empty()) return;
  const auto to_groups = quantize_kernels(options.isa).to_groups;
  for_each_run_of_rows(a.size() / cols, cols, options, [&](size_t first, size_t count) {
    for (size_t row = first; row < first + count; ++row) {
      std::memmove(out.data() + row * cols, a.data() + row * cols, cols * sizeof(float));
      to_groups(a.data() + row * cols, cols, groups + row * divide_up(cols, kGroupDepth));
    }
  });
}

QKERN_LINKAGE void quantize_rows(const char* function, const FloatInput& input, size_t cols,
                                 std::span<QuantizedGroup> groups, Options options) {
  const Checks check(function);
  options = check.shared_options(options);
  const size_t stride = input.stride != 0 ? input.stride : cols;
  const std::span<const float> a = check.rows_of("a", input.values, input.m, cols, stride);
  check.apart("memory", groups, "a", a);
  const Slice share = slice_of(options.share);
  const size_t start = share.start(input.m);
  if (a.empty() || start == share.end(input.m)) return;
  const auto to_groups = quantize_kernels(options.isa).to_groups;
  for_each_run_of_rows(share.end(input.m) - start, cols, options, [&](size_t first, size_t count) {
    for (size_t row = start + first; row < start + first + count; ++row) {
      to_groups(a.data() + row * stride, cols, groups.data() + row * divide_up(cols, kGroupDepth));
    }
  });
}

QKERN_LINKAGE float quantize_to_nibbles(std::span<const float> values, std::span<uint8_t> packed,
                                        Options options) {
  const Checks check("quantize_f32_to_int4");
  const Isa isa = check.options(options).isa;
  packed = check.at_least("packed", packed, divide_up(values.size(), 2));
  check.apart("packed", packed, "values", values);
  const float largest = quantize_kernels(isa).largest_magnitude(values.data(), values.size());
  if (!is_finite(largest)) check.all_finite("values", values);

  const Scale scale = symmetric_scale(largest, reference::kInt4Limit);
  nibble_kernels(isa).to_nibbles(values.data(), values.size(), scale.inverse, packed.data());
  return scale.scale;
}

QKERN_LINKAGE void dequantize_nibbles(std::span<const uint8_t> packed, float scale, size_t count,
                                      std::span<float> out, Options options) {
  const Checks check("dequantize_int4_to_f32");
  const Isa isa = check.options(options).isa;
  packed = check.at_least("packed", packed, divide_up(count, 2));
  out = check.at_least("out", out, count);
  check.apart("out", out, "packed", packed);
  check.finite("scale", scale);
  // Only the reference clamps a product that overflows.
  const bool may_overflow = !is_finite(scale * 8);
  nibble_kernels(may_overflow ? Isa::reference : isa)
      .from_nibbles(packed.data(), count, scale, out.data());
}
// NOLINTEND(misc-definitions-in-headers)

}  // namespace QKERN_ENTRIES
}  // namespace qkern::detail
