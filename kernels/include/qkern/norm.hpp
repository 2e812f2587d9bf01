// Layer and RMS norm. `out` may be exactly `x`.
#pragma once

#include <optional>
#include <span>

#include "qkern/base/entries.hpp"
#include "qkern/options.hpp"

#if !defined(QKERN_COMPILED)
#include "qkern/impl/rows.hpp"
#endif

namespace qkern::inline QKERN_FLAGS {

/// out = gamma * (x - mean) / sqrt(variance + eps) + beta, with the population variance.
inline void layer_norm(std::span<const float> x, std::span<const float> gamma,
                       std::span<const float> beta, float eps, std::span<float> out,
                       Options options = {}) {
  detail::normalize("layer_norm", {detail::NormInput::one_row, x, gamma, beta, eps}, out, nullptr,
                    options);
}

/// out = gamma * x / sqrt(mean(x^2) + eps).
inline void rms_norm(std::span<const float> x, std::span<const float> gamma, float eps,
                     std::span<float> out, Options options = {}) {
  detail::normalize("rms_norm", {detail::NormInput::one_row, x, gamma, std::nullopt, eps}, out,
                    nullptr, options);
}

/// layer_norm of each row of gamma.size() values.
inline void layer_norm_rows(std::span<const float> x, std::span<const float> gamma,
                            std::span<const float> beta, float eps, std::span<float> out,
                            Options options = {}) {
  detail::normalize("layer_norm_rows", {detail::NormInput::whole_rows, x, gamma, beta, eps}, out,
                    nullptr, options);
}

/// rms_norm of each row of gamma.size() values.
inline void rms_norm_rows(std::span<const float> x, std::span<const float> gamma, float eps,
                          std::span<float> out, Options options = {}) {
  detail::normalize("rms_norm_rows", {detail::NormInput::whole_rows, x, gamma, std::nullopt, eps},
                    out, nullptr, options);
}

}  // namespace qkern::inline QKERN_FLAGS
