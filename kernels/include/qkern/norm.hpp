// Layer and RMS norm. `out` may be exactly `x`.
#pragma once

#include <span>

#include "qkern/base/entries.hpp"
#include "qkern/options.hpp"

#if !defined(QKERN_COMPILED)
#include "qkern/impl/rows.hpp"
#endif

namespace qkern::inline QKERN_FLAGS {

/// out = gamma * (x - mean) / sqrt(variance + eps) + beta, with the population variance. Throws
/// std::invalid_argument if the spans differ in length, `out` overlaps one in any other way than by
/// being `x`, or `eps` is negative or not finite.
inline void layer_norm(std::span<const float> x, std::span<const float> gamma,
                       std::span<const float> beta, float eps, std::span<float> out,
                       Options options = {}) {
  detail::normalize_layers({"layer_norm", detail::NormInput::one_row, x, gamma, eps, out, options},
                           beta);
}

/// out = gamma * x / sqrt(mean(x^2) + eps). Throws as layer_norm does.
inline void rms_norm(std::span<const float> x, std::span<const float> gamma, float eps,
                     std::span<float> out, Options options = {}) {
  detail::normalize_by_rms({"rms_norm", detail::NormInput::one_row, x, gamma, eps, out, options});
}

/// layer_norm of each row of `x`, gamma.size() long. Also throws unless `x` holds whole rows.
inline void layer_norm_rows(std::span<const float> x, std::span<const float> gamma,
                            std::span<const float> beta, float eps, std::span<float> out,
                            Options options = {}) {
  detail::normalize_layers(
      {"layer_norm_rows", detail::NormInput::whole_rows, x, gamma, eps, out, options}, beta);
}

/// rms_norm of each row of `x`, gamma.size() long. Also throws unless `x` holds whole rows.
inline void rms_norm_rows(std::span<const float> x, std::span<const float> gamma, float eps,
                          std::span<float> out, Options options = {}) {
  detail::normalize_by_rms(
      {"rms_norm_rows", detail::NormInput::whole_rows, x, gamma, eps, out, options});
}

}  // namespace qkern::inline QKERN_FLAGS
