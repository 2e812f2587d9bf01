// The plain loops that define weights' values, and their products with f32 activations.
#pragma once

#include <algorithm>

#include "qkern/format/floats.hpp"
#include "qkern/format/packing.hpp"
#include "qkern/reference/quantize.hpp"

namespace qkern::detail::inline QKERN_FLAGS::reference {

template <Float F>
void dequantize_row(const Panels& weights, size_t row, float* out) noexcept {
  using Bits = typename F::Bits;
  const std::byte* first = first_float<F>(weights, row);
  for (size_t col = 0; col < weights.cols; ++col) {
    out[col] = F::to_float(read_unaligned<Bits>(first + col * kFloatLineBytes<F>));
  }
}

template <Quantized F>
void dequantize_row(const Panels& weights, size_t row, float* out) noexcept {
  if constexpr (RowScaled<F>) {
    for_each_value<F>(weights, row, [&](size_t col, int8_t value) {
      out[col] = dequantize_value(value, weights.scales[row]);
    });
  } else {
    for (size_t col = 0; col < weights.cols; col += F::kDepth) {
      const Block<F> block = unpack_block<F>(weights, row, col);
      for (size_t span = 0, i = 0; i < F::kDepth; ++span) {
        const float scale = block.scale(span);
        const float minimum = F::Scales::kHasMinimum ? block.minimum(span) : 0;
        for (const size_t end = i + F::Scales::kSpan; i < end; ++i) {
          const float scaled = scale * static_cast<float>(block.value(i));
          out[col + i] = F::Scales::kHasMinimum ? scaled + minimum : scaled;
        }
      }
    }
  }
}

/// With int8 activations, every tier does exactly these operations in this order: each span's
/// product is a whole number, and fused multiply-adds take the spans into one f32 sum.
template <Quantized F>
void int8_sums(const Panels& weights, size_t row, const Rows<float>& a, float* sums) noexcept {
  constexpr size_t kSpan = F::Scales::kSpan;
  std::fill_n(sums, a.count, 0.0F);
  for (size_t col = 0; col < weights.cols; col += F::kDepth) {
    const Block<F> block = unpack_block<F>(weights, row, col);
    for (size_t first = 0; first < F::kDepth; first += kSpan) {
      const float scale = block.scale(first / kSpan);
      int8_t values[kSpan];
      for (size_t p = 0; p < kSpan; ++p) values[p] = static_cast<int8_t>(block.value(first + p));
      for (size_t i = 0; i < a.count; ++i) {
        const QuantizedGroup& group = a.part(i, 1).quantized[(col + first) / kGroupDepth];
        int32_t dot = 0;
        int32_t total = 0;
        for (size_t p = 0; p < kSpan; ++p) {
          dot += values[p] * group.values[first % kGroupDepth + p];
          total += group.values[first % kGroupDepth + p];
        }
        sums[i] = __builtin_fmaf(settled(static_cast<float>(dot) * scale), group.scale, sums[i]);
        if constexpr (F::Scales::kHasMinimum) {
          const float scaled_total = settled(static_cast<float>(total) * group.scale);
          sums[i] = __builtin_fmaf(block.minimum(first / kSpan), scaled_total, sums[i]);
        }
      }
    }
  }
}

/// With f32 activations the tiers promise only to be near this.
inline float f32_sum(const float* a, const float* weights, size_t depth) noexcept {
  double sum = 0;
  for (size_t p = 0; p < depth; ++p) sum += static_cast<double>(a[p]) * weights[p];
  return static_cast<float>(sum);
}

/// Adding it changes no value, not even -0.
inline constexpr float kNoBias = -0.0F;

/// Writes one output. Each step is rounded on its own.
inline void finish(float sum, const float* row_scales, const Destination<float>& to, size_t row,
                   size_t column) noexcept {
  const float factor = row_scales != nullptr ? settled(to.scale * row_scales[column]) : to.scale;
  const float value = settled(sum * factor) + (to.bias != nullptr ? to.bias[column] : kNoBias);
  float& out = to.out[row * to.stride + column];
  out = to.accumulate ? value + out : value;
}

}  // namespace qkern::detail::inline QKERN_FLAGS::reference
