// Layer and RMS norm. `out` may be exactly `x`.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>

#include "qkern/detail/checks.hpp"
#include "qkern/detail/parallel.hpp"
#include "qkern/detail/tables.hpp"
#include "qkern/options.hpp"

namespace qkern {
namespace detail::inline QKERN_FLAGS {

enum class NormInput { one_row, whole_rows };

/// The layer norm if there is a `beta`, else the RMS norm.
inline void normalize(const Checks& check, NormInput input, std::span<const float> x,
                      std::span<const float> gamma, std::optional<std::span<const float>> beta,
                      float eps, std::span<float> out, Options options) {
  options = check.options(options);
  const size_t width = gamma.size();
  if (input == NormInput::one_row) {
    check.exactly("gamma", width, x.size());
  } else if (width == 0 ? !x.empty() : x.size() % width != 0) {
    fail_in(check.function(), "x holds %zu values, expected a multiple of gamma's %zu", x.size(),
            width);
  }
  if (beta) check.exactly("beta", beta->size(), width);
  check.exactly("out", out.size(), x.size());
  check.epsilon(eps);
  if (out.data() != x.data()) check.apart("out", out, "x", x);
  check.apart("out", out, "gamma", gamma);
  if (beta) check.apart("out", out, "beta", *beta);
  if (x.empty()) return;

  const NormKernels& kernels = norm_kernels(options.isa);
  const auto run_rows = [&](size_t first, size_t count) {
    (beta ? kernels.layer_norm : kernels.rms_norm)({x.data() + first * width, gamma.data(),
                                                    beta ? beta->data() : nullptr, count, width,
                                                    eps, out.data() + first * width});
  };
  if (x.size() == width) return run_rows(0, 1);

  constexpr size_t kValuesPerThread = size_t{1} << 18;
  const size_t rows = x.size() / width;
  const size_t threads = threads_for(options.threads, x.size() / kValuesPerThread);
  const size_t share = divide_up(rows, threads);
  parallel_for(divide_up(rows, share), threads, [&](size_t part, size_t) {
    run_rows(part * share, std::min(share, rows - part * share));
  });
}

}  // namespace detail::inline QKERN_FLAGS

inline namespace QKERN_FLAGS {

/// out = gamma * (x - mean) / sqrt(variance + eps) + beta, with the population variance.
inline void layer_norm(std::span<const float> x, std::span<const float> gamma,
                       std::span<const float> beta, float eps, std::span<float> out,
                       Options options = {}) {
  detail::normalize(detail::Checks("layer_norm"), detail::NormInput::one_row, x, gamma, beta, eps,
                    out, options);
}

/// out = gamma * x / sqrt(mean(x^2) + eps).
inline void rms_norm(std::span<const float> x, std::span<const float> gamma, float eps,
                     std::span<float> out, Options options = {}) {
  detail::normalize(detail::Checks("rms_norm"), detail::NormInput::one_row, x, gamma, std::nullopt,
                    eps, out, options);
}

/// layer_norm of each row of gamma.size() values.
inline void layer_norm_rows(std::span<const float> x, std::span<const float> gamma,
                            std::span<const float> beta, float eps, std::span<float> out,
                            Options options = {}) {
  detail::normalize(detail::Checks("layer_norm_rows"), detail::NormInput::whole_rows, x, gamma,
                    beta, eps, out, options);
}

/// rms_norm of each row of gamma.size() values.
inline void rms_norm_rows(std::span<const float> x, std::span<const float> gamma, float eps,
                          std::span<float> out, Options options = {}) {
  detail::normalize(detail::Checks("rms_norm_rows"), detail::NormInput::whole_rows, x, gamma,
                    std::nullopt, eps, out, options);
}

}  // namespace QKERN_FLAGS
}  // namespace qkern
