// The quantizer of formats with two to four values and one scale a block.
#pragma once

#include <algorithm>

#include "qkern/format/quantizers/rounding.hpp"
#include "qkern/format/ternary.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

/// Uses the first `kLevels` codes. Weights that are already a scale times -1, 0 or 1 stay exact.
template <int kLevels>
struct FewLevels {
  template <class F>
  static constexpr float kLimit = kHalfLimit;

  template <class F>
  static void quantize(const float* values, Block<F>& block) noexcept {
    uint8_t codes[F::kDepth];
    const auto error_with = [&](uint16_t scale) {
      return assign<F>(values, half_to_float(scale), codes).error;
    };
    // Rounding and least squares take turns, from two starts, since an outlier traps the first.
    const auto settle_from = [&](float scale) {
      for (int turn = 0; turn < 4; ++turn) scale = assign<F>(values, scale, codes).better_scale;
      return finite_half(scale);
    };
    float total = 0;
    for (size_t i = 0; i < F::kDepth; ++i) total += __builtin_fabsf(values[i]);
    const float largest = __builtin_fabsf(extreme_of(values, F::kDepth));
    block.scale_bits =
        best_of({settle_from(largest), settle_from(1.5F * total / F::kDepth)}, error_with);
    error_with(block.scale_bits);
    if constexpr (HasDigits<F>) {
      block.codes = TernaryDigits::of(codes);
    } else {
      std::copy_n(codes, F::kDepth, block.codes);
    }
  }

 private:
  struct Fit {
    float error;
    float better_scale;
  };

  /// Writes the nearest codes.
  template <class F>
  static Fit assign(const float* values, float scale, uint8_t* codes) noexcept {
    using Values = typename F::Values;
    float error = 0;
    double products = 0;
    int squares = 0;
    for (size_t i = 0; i < F::kDepth; ++i) {
      int code = 0;
      for (int next = 1; next < kLevels; ++next) {
        code +=
            2 * values[i] >= scale * static_cast<float>(Values::of(next - 1) + Values::of(next));
      }
      codes[i] = static_cast<uint8_t>(code);
      const int value = Values::of(code);
      const float miss = scale * static_cast<float>(value) - values[i];
      error += miss * miss;
      products += double{values[i]} * value;
      squares += value * value;
    }
    return {error, squares != 0 ? static_cast<float>(products / squares) : scale};
  }
};

}  // namespace qkern::detail::inline QKERN_FLAGS
