// row_int4: 4 bits a weight and one scale a row. A file's row is the scale, then signed nibbles,
// the first of each two in the high one.
#pragma once

#include "qkern/format/description.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

struct RowInt4 {
  static constexpr int kGgufType = -1;
  static constexpr size_t kDepth = kGroupDepth;
  struct Codes {
    static constexpr int kBits = 4;
  };
  using Values = Offset<8>;
  using Scales = PerRow;

  static constexpr uint8_t join(int first, int second) noexcept {
    return static_cast<uint8_t>((first & 15) << 4 | (second & 15));
  }

  static constexpr int8_t first_of(uint8_t pair) noexcept {
    return static_cast<int8_t>(((pair >> 4) ^ 8) - 8);
  }

  static constexpr int8_t second_of(uint8_t pair) noexcept {
    return static_cast<int8_t>(((pair & 15) ^ 8) - 8);
  }

  /// `out` has room for a multiple of 32.
  static void read(const std::byte* __restrict values, size_t count,
                   int8_t* __restrict out) noexcept {
    const auto read_pair = [&](size_t i) {
      out[2 * i] = first_of(std::to_integer<uint8_t>(values[i]));
      out[2 * i + 1] = second_of(std::to_integer<uint8_t>(values[i]));
    };
    size_t pair = 0;
    // A fixed length is what the compiler vectorizes at -O2.
    for (; pair + 16 <= count / 2; pair += 16) {
      for (size_t i = 0; i < 16; ++i) read_pair(pair + i);
    }
    for (; 2 * pair < count; ++pair) read_pair(pair);
  }

  /// In order from the first.
  static void write(std::byte* values, size_t i, int8_t value) noexcept {
    values[i / 2] =
        i % 2 == 0 ? std::byte{join(value, 0)} : values[i / 2] | std::byte{join(0, value)};
  }
};

}  // namespace qkern::detail::inline QKERN_FLAGS
