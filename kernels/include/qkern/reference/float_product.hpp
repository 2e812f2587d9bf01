// The plain loops that define the products of f32 activations and packed weights.
#pragma once

#include <algorithm>

#include "qkern/detail/buffer.hpp"
#include "qkern/detail/packing.hpp"
#include "qkern/options.hpp"
#include "qkern/reference/quantize.hpp"

namespace qkern::detail::inline QKERN_FLAGS::reference {

/// The scale of a group of activations. It is NaN if one of them is not finite, which marks every
/// output of their row.
inline Scale activation_scale(float largest) noexcept {
  if (!is_finite(largest)) return {float_from_bits(kNanBits), 0};
  return symmetric_scale(largest, kInt8Limit);
}

/// Rounds activations to the values that int8 holds, with a scale for each group.
inline void round_through_int8(const float* a, size_t k, size_t group, float* out) noexcept {
  for (size_t first = 0; first < k; first += group) {
    const size_t end = std::min(first + group, k);
    const Scale scale = activation_scale(largest_magnitude(a + first, end - first));
    for (size_t i = first; i < end; ++i) {
      const int8_t value = is_finite(a[i]) ? quantize_value(a[i], scale.inverse) : int8_t{0};
      out[i] = dequantize_value(value, scale.scale);
    }
  }
}

template <class Format>
void dequantize_row(const Panels<Format>& weights, size_t row, float* out) noexcept {
  for_each_block(weights, row, [&](size_t col, const int8_t* values, size_t count) {
    const float scale = weights.scale(row, col);
    for (size_t i = 0; i < count; ++i) out[col + i] = dequantize_value(values[i], scale);
  });
}

template <class Format>
void float_product(const Panels<Format>& weights, const float* a, float a_scale, size_t m,
                   Activations activations, float* out) {
  const size_t n = weights.rows;
  const size_t k = weights.cols;
  constexpr size_t kBatch = 16;  // rows that share one dequantizing of the weights
  const size_t scratch_bytes = (1 + std::min(m, kBatch)) * k * sizeof(float);
  const ThreadScratch<Scratch::product> scratch(scratch_bytes);
  auto* w = reinterpret_cast<float*>(scratch.data());
  float* rounded = w + k;
  for (size_t first = 0; first < m; first += kBatch) {
    const size_t rows = std::min(kBatch, m - first);
    const float* x = a + first * k;
    if (activations == Activations::int8) {
      for (size_t i = 0; i < rows; ++i) {
        round_through_int8(x + i * k, k, Format::kLargestGroup, rounded + i * k);
      }
      x = rounded;
    }
    for (size_t j = 0; j < n; ++j) {
      dequantize_row(weights, j, w);
      for (size_t i = 0; i < rows; ++i) {
        double sum = 0;
        for (size_t p = 0; p < k; ++p) sum += static_cast<double>(x[i * k + p]) * w[p];
        out[(first + i) * n + j] = static_cast<float>(sum * a_scale);
      }
    }
  }
}

}  // namespace qkern::detail::inline QKERN_FLAGS::reference
