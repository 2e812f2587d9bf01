// Quantizers that take a block's scale straight from its extremes. Each gives the bytes that the
// `gguf` package does, unless zeros would be nearer (rows.hpp). A Quantizer has:
//
//   kLimit<F>                 the least magnitude that could overflow a scale
//   quantize(values, block)   for finite values below that
#pragma once

#include <algorithm>
#include <initializer_list>

#include "qkern/format/description.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

/// The first value of the largest magnitude, with its sign; +0 if all are zero.
inline float extreme_of(const float* values, size_t count) noexcept {
  float extreme = 0;
  for (size_t i = 0; i < count; ++i) {
    if (magnitude_bits(values[i]) > magnitude_bits(extreme)) extreme = values[i];
  }
  return settled(extreme);
}

/// 0 for a scale too small to have one.
inline float inverse_of(float scale) noexcept {
  const float inverse = settled(1 / scale);
  return is_finite(inverse) ? inverse : 0;
}

/// The first of the `candidates` with the least `error_of`.
template <class T, class ErrorOf>
T best_of(std::initializer_list<T> candidates, const ErrorOf& error_of) noexcept {
  T best = *candidates.begin();
  float least_error = kLargestFloat;
  for (const T& candidate : candidates) {
    const float error = error_of(candidate);
    if (error >= least_error) continue;
    least_error = error;
    best = candidate;
  }
  return best;
}

/// The nearest f16 that is finite.
inline uint16_t finite_half(float value) noexcept {
  const uint16_t half = float_to_half(value);
  return is_finite_half(half) ? half : static_cast<uint16_t>(half - 1);
}

/// The same, for a scale that sub-scales multiply. Subnormal ones lie far apart, and sub-scales can
/// make up for one that is too large but not for one that is too small, so those are rounded up.
inline uint16_t covering_half(float value) noexcept {
  const uint16_t half = finite_half(value);
  const bool falls_short = magnitude_bits(half_to_float(half)) < magnitude_bits(value);
  return static_cast<uint16_t>(half + (is_subnormal_half(half) && falls_short ? 1 : 0));
}

struct Scale {
  float scale;
  float inverse;
};

/// The scale that maps the finite magnitude `largest` to `limit`.
inline Scale symmetric_scale(float largest, float limit) noexcept {
  const float scale = settled(largest / settled(limit));
  const float inverse = settled(1 / scale);
  return is_finite(inverse) ? Scale{scale, inverse} : Scale{1, 0};
}

/// The extreme becomes the lowest value, which has no positive twin.
struct ExtremeToLowest {
  template <class F>
  static constexpr float kLimit = kHalfLimit* F::Values::kOffset;

  template <class F>
  static void quantize(const float* values, Block<F>& block) noexcept {
    constexpr float kOffset = F::Values::kOffset;
    const float scale = settled(extreme_of(values, F::kDepth) / -kOffset);
    const float inverse = inverse_of(scale);
    for (size_t i = 0; i < F::kDepth; ++i) {
      const auto code = static_cast<int>(settled(values[i] * inverse) + (kOffset + 0.5F));
      block.codes[i] = static_cast<uint8_t>(std::min(code, kHighestCode<F>));
    }
    block.scale_bits = float_to_half(scale);
  }
};

/// The largest magnitude becomes the highest value.
struct LargestToHighest {
  template <class F>
  static constexpr float kLimit = kHalfLimit* kHighestValue<F>;

  template <class F>
  static void quantize(const float* values, Block<F>& block) noexcept {
    const float largest = __builtin_fabsf(extreme_of(values, F::kDepth));
    const float scale = settled(largest / settled(float{kHighestValue<F>}));
    const float inverse = inverse_of(scale);
    for (size_t i = 0; i < F::kDepth; ++i) {
      const auto value = static_cast<int>(round_half_away(settled(values[i] * inverse)));
      block.codes[i] = static_cast<uint8_t>(value + F::Values::kOffset);
    }
    block.scale_bits = float_to_half(scale);
  }
};

/// The codes run evenly from the least value to the greatest.
struct LeastToGreatest {
  template <class F>
  static constexpr float kLimit = kHalfLimit;

  template <class F>
  static void quantize(const float* values, Block<F>& block) noexcept {
    float least = values[0];
    float greatest = values[0];
    for (size_t i = 1; i < F::kDepth; ++i) {
      least = values[i] < least ? values[i] : least;
      greatest = values[i] > greatest ? values[i] : greatest;
    }
    const float scale = settled(settled(greatest - least) / settled(float{kHighestCode<F>}));
    const float inverse = inverse_of(scale);
    for (size_t i = 0; i < F::kDepth; ++i) {
      // NOLINTNEXTLINE(bugprone-incorrect-roundings): the format's own, and never negative
      const auto code = static_cast<int>(settled(settled(values[i] - least) * inverse) + 0.5F);
      block.codes[i] = static_cast<uint8_t>(std::min(code, kHighestCode<F>));
    }
    block.scale_bits = float_to_half(scale);
    block.minimum_bits = float_to_half(least);
  }
};

}  // namespace qkern::detail::inline QKERN_FLAGS
