// int4 values two to a byte: two's complement, the first in the high nibble.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "qkern/base/entries.hpp"
#include "qkern/format/row_int4.hpp"
#include "qkern/options.hpp"

#if !defined(QKERN_COMPILED)
#include "qkern/impl/rows.hpp"
#endif

namespace qkern::inline QKERN_FLAGS {

/// The byte of `first` and `second`, each clamped to -8..7.
constexpr std::uint8_t pack_int4(std::int8_t first, std::int8_t second) noexcept {
  return detail::RowInt4::join(std::clamp<int>(first, -8, 7), std::clamp<int>(second, -8, 7));
}

/// The first and the second value of `packed`.
constexpr std::pair<std::int8_t, std::int8_t> unpack_int4(std::uint8_t packed) noexcept {
  return {detail::RowInt4::first_of(packed), detail::RowInt4::second_of(packed)};
}

/// Writes (values.size() + 1) / 2 bytes to `packed`, and returns the scale: the largest magnitude
/// over 7. Throws std::invalid_argument if a value is not finite, or `packed` is short or overlaps
/// them.
inline float quantize_f32_to_int4(std::span<const float> values, std::span<std::uint8_t> packed,
                                  Options options = {}) {
  return detail::quantize_to_nibbles(values, packed, options);
}

/// Writes to `out` the first `count` values of `packed`, each times `scale`. Throws
/// std::invalid_argument if a span is short, they overlap, or `scale` is not finite.
inline void dequantize_int4_to_f32(std::span<const std::uint8_t> packed, float scale,
                                   std::size_t count, std::span<float> out, Options options = {}) {
  detail::dequantize_nibbles(packed, scale, count, out, options);
}

}  // namespace qkern::inline QKERN_FLAGS
