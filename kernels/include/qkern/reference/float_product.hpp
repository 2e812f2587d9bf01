// The plain loops that define weights' values, and their products with f32 activations.
#pragma once

#include <algorithm>
#include <numeric>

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

inline int32_t dot_of(const int8_t* activations, const int16_t* values, size_t count) noexcept {
  int32_t dot = 0;
  for (size_t p = 0; p < count; ++p) dot += activations[p] * values[p];
  return dot;
}

/// With int8 activations, every tier does exactly these operations in this order. A *term* is the
/// whole-number product of a span, or of a group if the format is Foldable. Fused multiply-adds
/// take each term, and then its minima, into one f32 sum.
template <Quantized F>
void int8_sums(const Panels& weights, size_t row, const Rows<float>& a, float* sums) noexcept {
  constexpr size_t kSpan = F::Scales::kSpan;
  constexpr size_t kTerm = Foldable<F> ? kGroupDepth : kSpan;
  fill_with_zeros(sums, a.count);
  for (size_t col = 0; col < weights.cols; col += F::kDepth) {
    const Block<F> block = unpack_block<F>(weights, row, col);
    for (size_t first = 0; first < F::kDepth; first += kTerm) {
      const float scale = Foldable<F> ? half_to_float(block.scale_bits)
                                      : settled(block.scale(first / kSpan) * kScaleLift<F>);
      int16_t values[kTerm];
      for (size_t p = first; p < first + kTerm; ++p) {
        values[p - first] =
            static_cast<int16_t>(block.value(p) * (Foldable<F> ? block.sub_scales[p / kSpan] : 1));
      }
      for (size_t i = 0; i < a.count; ++i) {
        const QuantizedGroup& group = a.row(i).quantized[(col + first) / kGroupDepth];
        const int8_t* const activations = group.values + first % kGroupDepth;
        const auto dot = static_cast<float>(dot_of(activations, values, kTerm));
        sums[i] = fused_multiply_add(settled(dot * scale), group.scale, sums[i]);
        for (size_t p = 0; F::Scales::kHasMinimum && p < kTerm; p += kSpan) {
          const int32_t total = std::accumulate(activations + p, activations + p + kSpan, 0);
          const float scaled_total = settled(static_cast<float>(total) * group.scale);
          sums[i] = fused_multiply_add(block.minimum((first + p) / kSpan), scaled_total, sums[i]);
        }
      }
    }
  }
}

/// With int8_row activations a whole row is one exact product, which is scaled once.
template <RowScaled F>
void int8_row_sums(const Panels& weights, size_t row, const Rows<float>& a, float* sums) noexcept {
  for (size_t i = 0; i < a.count; ++i) {
    const QuantizedGroup* const groups = a.row(i).quantized;
    int32_t dot = 0;
    for_each_value<F>(weights, row, [&](size_t col, int8_t value) {
      dot += value * groups[col / kGroupDepth].values[col % kGroupDepth];
    });
    sums[i] = a.depth == 0 ? 0 : settled(static_cast<float>(dot) * groups->scale);
  }
}

/// To the nearest bf16, ties to even. A NaN stays one.
inline float round_to_bf16(float value) noexcept {
  return is_finite(value) ? BFloat16::to_float(BFloat16::from_float(value)) : value;
}

/// With f32 or bf16 activations the tiers promise only to be near this.
inline float float_sum(const float* a, const float* weights, size_t depth,
                       Activations activations) noexcept {
  double sum = 0;
  for (size_t p = 0; p < depth; ++p) {
    sum += double{activations == Activations::bf16 ? round_to_bf16(a[p]) : a[p]} * weights[p];
  }
  return static_cast<float>(sum);
}

/// Adding it changes no value, not even -0.
inline constexpr float kNoBias = -0.0F;

/// Writes one output. Each step is rounded on its own. Adding 0 makes a sum of -0 into +0: after
/// an underflow, the tiers differ in that sign.
inline void finish(float sum, const float* row_scales, const Destination<float>& to, size_t row,
                   size_t column) noexcept {
  const float factor = row_scales != nullptr ? settled(to.scale * row_scales[column]) : to.scale;
  const float value =
      settled(settled(sum + 0.0F) * factor) + (to.bias != nullptr ? to.bias[column] : kNoBias);
  float& out = to.out[row * to.stride + column];
  out = to.accumulate ? value + out : value;
}

}  // namespace qkern::detail::inline QKERN_FLAGS::reference
