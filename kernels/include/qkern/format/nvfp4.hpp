// NVFP4: MXFP4's values, and an 8-bit float as the scale of each 16.
#pragma once

#include "qkern/format/mxfp4.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

/// Each span takes the best of the scales around the one that its largest magnitude asks for.
struct BestSmallFloat {
  template <class F>
  static constexpr float kLimit = kE4m3Limit / F::Scales::kLift* kHighestValue<F>;

  template <class F>
  static void quantize(const float* values, Block<F>& block) noexcept {
    constexpr size_t kSpan = F::Scales::kSpan;
    for (size_t span = 0; span < Block<F>::kSpans; ++span, values += kSpan) {
      uint8_t* const codes = block.codes + span * kSpan;
      const auto error_with = [&](int scale) {
        block.sub_scales[span] = static_cast<int8_t>(std::clamp(scale, 0, 0x7e));
        return write_nearest_codes<F>(values, kSpan, block.scale(span), codes);
      };
      const float largest = __builtin_fabsf(extreme_of(values, kSpan));
      const int asked = float_to_e4m3(largest / kHighestValue<F> * F::Scales::kLift);
      // Five steps up, the largest magnitude falls on the next value down.
      error_with(best_of({asked, asked - 1, asked + 1, asked + 4, asked + 5}, error_with));
    }
  }
};

struct NVFP4 {
  static constexpr int kGgufType = 40;
  static constexpr size_t kDepth = 64;
  static constexpr size_t kFileBytes = 36;
  using Codes = Plane<4, 4, 8>;
  using Values = MXFP4::Values;
  using Scales = SmallFloats<0>;
  using Quantizer = BestSmallFloat;
};

}  // namespace qkern::detail::inline QKERN_FLAGS
