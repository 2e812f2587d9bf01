// int4 values two to a byte: two's complement, the first in the high nibble.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "qkern/detail/checks.hpp"
#include "qkern/detail/tables.hpp"
#include "qkern/options.hpp"

namespace qkern::inline QKERN_FLAGS {

/// Each value is clamped to -8..7.
constexpr std::uint8_t pack_int4(std::int8_t first, std::int8_t second) noexcept {
  return detail::reference::join_nibbles(std::clamp<int>(first, -8, 7),
                                         std::clamp<int>(second, -8, 7));
}

constexpr std::pair<std::int8_t, std::int8_t> unpack_int4(std::uint8_t packed) noexcept {
  return {detail::reference::first_nibble(packed), detail::reference::second_nibble(packed)};
}

/// Writes (values.size() + 1) / 2 bytes and returns the scale: the largest magnitude over 7.
inline float quantize_f32_to_int4(std::span<const float> values, std::span<std::uint8_t> packed,
                                  Options options = {}) {
  const detail::Checks check("quantize_f32_to_int4");
  const detail::QuantizeKernels& kernels = detail::quantize_kernels(check.options(options).isa);
  packed = check.at_least("packed", packed, detail::divide_up(values.size(), 2));
  check.apart("packed", packed, "values", values);
  const float largest = kernels.largest_magnitude(values.data(), values.size());
  if (!detail::is_finite(largest)) check.all_finite("values", values);

  const detail::reference::Scale scale =
      detail::reference::symmetric_scale(largest, detail::reference::kInt4Limit);
  kernels.to_nibbles(values.data(), values.size(), scale.inverse, packed.data());
  return scale.scale;
}

/// Writes the first `count` packed values, each times `scale`.
inline void dequantize_int4_to_f32(std::span<const std::uint8_t> packed, float scale,
                                   std::size_t count, std::span<float> out, Options options = {}) {
  const detail::Checks check("dequantize_int4_to_f32");
  const detail::QuantizeKernels& kernels = detail::quantize_kernels(check.options(options).isa);
  packed = check.at_least("packed", packed, detail::divide_up(count, 2));
  out = check.at_least("out", out, count);
  check.apart("out", out, "packed", packed);
  check.finite("scale", scale);
  // Only the reference clamps a product that overflows.
  const bool may_overflow = !detail::is_finite(scale * 8);
  (may_overflow ? detail::reference::kQuantize : kernels)
      .from_nibbles(packed.data(), count, scale, out.data());
}

}  // namespace qkern::inline QKERN_FLAGS
