// Where a file keeps small numbers: the pattern that nearly all of GGUF's formats follow.
#pragma once

#include <cstddef>

#include "qkern/base/scalar.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

/// Codes are read 16 at a time, which any CPU does in one vector.
using SixteenCodes [[gnu::vector_size(16)]] = uint8_t;

/// `Bits` bits of each code, from byte `kAt` of a block. A stretch of `kRun` bytes holds `kRun`
/// codes in its lowest bits, then as many in the next bits, and so on until it is full.
template <size_t kAt, int Bits, size_t kRun>
struct Plane {
  static constexpr int kBits = Bits;
  static constexpr size_t kPerByte = 8 / kBits;
  static constexpr uint8_t kMask = (1 << kBits) - 1;

  static constexpr size_t byte_of(size_t i) noexcept {
    return kAt + i / (kRun * kPerByte) * kRun + i % kRun;
  }
  static constexpr int bit_of(size_t i) noexcept {
    return static_cast<int>(i / kRun % kPerByte) * kBits;
  }

  static int read(const std::byte* block, size_t i) noexcept {
    return std::to_integer<int>(block[byte_of(i)]) >> bit_of(i) & kMask;
  }

  static SixteenCodes read_sixteen(const std::byte* block, size_t first) noexcept {
    using Words [[gnu::vector_size(16)]] = uint32_t;
    Words words;
    if constexpr (kRun % 16 == 0) {
      words = read_unaligned<Words>(block + byte_of(first)) >> bit_of(first);
    } else if constexpr (kRun != 1 || kBits != 1) {
      uint8_t codes[16];
      QKERN_UNROLL
      for (size_t i = 0; i < 16; ++i) codes[i] = static_cast<uint8_t>(read(block, first + i));
      words = read_unaligned<Words>(codes);
    } else {
      constexpr uint32_t kBitsToBytes = 0x00204081;
      const uint32_t bits = read_unaligned<uint16_t>(block + byte_of(first));
      words = Words{(bits & 15) * kBitsToBytes, (bits >> 4 & 15) * kBitsToBytes,
                    (bits >> 8 & 15) * kBitsToBytes, (bits >> 12) * kBitsToBytes};
    }
    return __builtin_bit_cast(SixteenCodes, words) & kMask;
  }

  /// Into bits that are still zero.
  static void write(std::byte* block, size_t i, int code) noexcept {
    block[byte_of(i)] |= static_cast<std::byte>((code & kMask) << bit_of(i));
  }
};

/// Numbers of `Bits` bits that may cross a byte's end. A run of `kRun` lies side by side from bit
/// `kBit` of byte `kAt`, and each later run starts `kStride` bits after the one before.
template <size_t kAt, size_t kBit, int Bits, size_t kStride, size_t kRun = 1>
struct Fields {
  static constexpr int kBits = Bits;
  static constexpr int kMask = (1 << kBits) - 1;

  static int read(const std::byte* block, size_t i) noexcept {
    const size_t bit = first_bit(i);
    const int high = bit % 8 + kBits > 8 ? std::to_integer<int>(block[bit / 8 + 1]) : 0;
    return (high << 8 | std::to_integer<int>(block[bit / 8])) >> bit % 8 & kMask;
  }

  static void write(std::byte* block, size_t i, int code) noexcept {
    const size_t bit = first_bit(i);
    const int bits = (code & kMask) << bit % 8;
    block[bit / 8] |= static_cast<std::byte>(bits);
    if (bit % 8 + kBits > 8) block[bit / 8 + 1] |= static_cast<std::byte>(bits >> 8);
  }

 private:
  static constexpr size_t first_bit(size_t i) noexcept {
    return 8 * kAt + kBit + i / kRun * kStride + i % kRun * kBits;
  }
};

/// Codes whose low bits are in one plane and whose high bits are in another.
template <class Low, class High>
struct Planes {
  static constexpr int kBits = Low::kBits + High::kBits;

  static int read(const std::byte* block, size_t i) noexcept {
    return Low::read(block, i) | High::read(block, i) << Low::kBits;
  }
  static SixteenCodes read_sixteen(const std::byte* block, size_t first) noexcept {
    return Low::read_sixteen(block, first) | High::read_sixteen(block, first) << Low::kBits;
  }
  static void write(std::byte* block, size_t i, int code) noexcept {
    Low::write(block, i, code);
    High::write(block, i, code >> Low::kBits);
  }
};

/// Signed bytes from byte `kAt`. The code of each is its value plus 128.
template <size_t kAt>
struct SignedBytes {
  static constexpr int kBits = 8;

  static int read(const std::byte* block, size_t i) noexcept {
    return std::to_integer<int>(block[kAt + i]) ^ 0x80;
  }
  static SixteenCodes read_sixteen(const std::byte* block, size_t first) noexcept {
    return read_unaligned<SixteenCodes>(block + kAt + first) ^ 0x80;
  }
  static void write(std::byte* block, size_t i, int code) noexcept {
    block[kAt + i] = static_cast<std::byte>(code ^ 0x80);
  }
};

}  // namespace qkern::detail::inline QKERN_FLAGS
