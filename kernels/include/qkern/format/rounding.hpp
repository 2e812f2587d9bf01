// Quantizers that take a block's scale straight from its extremes. Each gives the bytes that the
// `gguf` package does. A Quantizer has:
//
//   kLimit<F>                 the least magnitude that could overflow a scale
//   quantize(values, block)   for finite values below that
#pragma once

#include <algorithm>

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
      const auto value = static_cast<int>(__builtin_roundf(settled(values[i] * inverse)));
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
