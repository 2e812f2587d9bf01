// Q4_K: 4 bits a weight, and a 6-bit sub-scale and sub-minimum for each 32.
#pragma once

#include "qkern/format/quantizers/fitting.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

/// Eight sub-scales and eight sub-minima in 12 bytes from `kAt`. The first four of each kind fill
/// the low six bits of bytes 0 to 7. The others have their low nibbles in bytes 8 to 11, and their
/// top two bits above the first four's.
template <size_t kAt>
struct SixBitPairs {
  static constexpr int kBits = 6;

  static int read(const std::byte* block, size_t i) noexcept {
    const int shared = std::to_integer<int>(block[shared_byte(i)]);
    if (i % 8 < 4) return shared & 63;
    return Nibbles::read(block, nibble(i)) | shared >> 6 << 4;
  }

  static void write(std::byte* block, size_t i, int code) noexcept {
    block[shared_byte(i)] |= static_cast<std::byte>(i % 8 < 4 ? code : code >> 4 << 6);
    if (i % 8 >= 4) Nibbles::write(block, nibble(i), code);
  }

 private:
  using Nibbles = Plane<kAt + 8, 4, 4>;
  static constexpr size_t nibble(size_t i) noexcept { return i / 8 * 4 + i % 4; }
  static constexpr size_t shared_byte(size_t i) noexcept { return kAt + nibble(i); }
};

struct Q4_K {
  static constexpr int kGgufType = 12;
  static constexpr size_t kDepth = 256;
  static constexpr size_t kFileBytes = 144;
  using Codes = Plane<16, 4, 32>;
  using Values = Offset<0>;
  using Scales = SubScales<HalfWithMinimum<0>, 32, SixBitPairs<4>>;
  using Quantizer = LeastSquares;
};

}  // namespace qkern::detail::inline QKERN_FLAGS
