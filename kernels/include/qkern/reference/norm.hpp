// The plain loops that define the norms, in double precision.
#pragma once

#include <cmath>

#include "qkern/base/kernel.hpp"

namespace qkern::detail::inline QKERN_FLAGS::reference {

/// One row: the layer norm if `job.beta` is set, else the RMS norm.
inline void normalize_row(const NormJob& job, size_t row) noexcept {
  const float* x = job.x + row * job.width;
  float* out = job.out + row * job.width;
  const auto count = static_cast<double>(job.width);
  double mean = 0;
  if (job.beta != nullptr) {
    // Offsets from the first value sum exactly when the mean dwarfs the spread.
    const double first = x[0];
    for (size_t i = 0; i < job.width; ++i) mean += settled(x[i] - first);
    mean = settled(first + mean / count);
  }
  double squares = 0;
  for (size_t i = 0; i < job.width; ++i) squares += (x[i] - mean) * (x[i] - mean);
  const double deviation = std::sqrt(squares / count + job.eps);
  const double inverse = deviation == 0 ? 0 : 1 / deviation;
  for (size_t i = 0; i < job.width; ++i) {
    const double shift = job.beta != nullptr ? job.beta[i] : 0;
    out[i] = static_cast<float>(job.gamma[i] * ((x[i] - mean) * inverse) + shift);
  }
}

inline void normalize_rows(const NormJob& job) noexcept {
  for (size_t row = 0; row < job.rows; ++row) normalize_row(job, row);
}

}  // namespace qkern::detail::inline QKERN_FLAGS::reference
