// MXFP4: 4-bit floats, here doubled to be whole, and a power of two.
#pragma once

#include "qkern/format/quantizers/rounding.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

/// Gives each weight the first of its nearest values, and returns the squared error.
template <class F>
float write_nearest_codes(const float* values, size_t count, float scale, uint8_t* codes) noexcept {
  float error = 0;
  for (size_t i = 0; i < count; ++i) {
    float least_miss = kLargestFloat;
    for (int code = 0; code <= kHighestCode<F>; ++code) {
      const float miss =
          __builtin_fabsf(scale * static_cast<float>(F::Values::of(code)) - values[i]);
      if (miss >= least_miss) continue;
      least_miss = miss;
      codes[i] = static_cast<uint8_t>(code);
    }
    error += least_miss * least_miss;
  }
  return error;
}

/// The largest magnitude sets the power.
struct NearestUnderPower {
  template <class F>
  static constexpr float kLimit = float_from_bits(kInfinityBits);

  template <class F>
  static void quantize(const float* values, Block<F>& block) noexcept {
    const float largest = __builtin_fabsf(extreme_of(values, F::kDepth));
    // Through f32, as the `gguf` package goes: just under a power of two, that rounds up.
    const float power =
        largest > 0 ? __builtin_floorf(static_cast<float>(__builtin_log2(largest))) : -125;
    block.scale_bits = static_cast<uint16_t>(std::max(static_cast<int>(power) + 125, 0));
    write_nearest_codes<F>(values, F::kDepth, block.scale(0), block.codes);
  }
};

struct MXFP4 {
  static constexpr int kGgufType = 39;
  static constexpr size_t kDepth = 32;
  static constexpr size_t kFileBytes = 17;
  using Codes = Plane<1, 4, 16>;
  using Values = Table<0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12>;
  using Scales = PowerOfTwo<0>;
  using Quantizer = NearestUnderPower;
};

}  // namespace qkern::detail::inline QKERN_FLAGS
