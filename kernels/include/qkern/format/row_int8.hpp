// row_int8: 8 bits a weight and one scale a row. A file's row is the scale, then signed bytes.
#pragma once

#include "qkern/format/description.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

struct RowInt8 {
  static constexpr int kGgufType = -1;
  static constexpr size_t kDepth = kGroupDepth;
  struct Codes {
    static constexpr int kBits = 8;
  };
  using Values = Offset<128>;
  using Scales = PerRow;

  static void read(const std::byte* values, size_t count, int8_t* out) noexcept {
    std::memcpy(out, values, count);
  }

  static void write(std::byte* values, size_t i, int8_t value) noexcept {
    values[i] = static_cast<std::byte>(value);
  }
};

}  // namespace qkern::detail::inline QKERN_FLAGS
