// Codes as digits in base 3, as TQ1_0 has them. A byte is a fraction of 256 whose first five digits
// are codes: times 3^n, modulo 256, it starts with digit n. A panel keeps the bytes as they are.
#pragma once

#include <algorithm>
#include <cstring>

#include "qkern/format/packing.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

/// Where a quad's four codes are.
struct DigitPlace {
  uint32_t word;
  uint32_t powers;  ///< a power of 3, in both halves
};

struct DigitPlaces {
  /// Eight words hold the first 160 weights, four the next 80, and one the last 16. Each run of
  /// words gives all its first digits, then all its second ones.
  constexpr DigitPlaces() noexcept {
    size_t quad = 0;
    uint32_t first = 0;
    for (const uint32_t words : {8U, 4U, 1U}) {
      for (uint32_t power = 1; power <= (words == 1 ? 27 : 81); power *= 3) {
        for (uint32_t i = 0; i < words; ++i) of[quad++] = {first + i, power * 0x00010001};
      }
      first += words;
    }
  }

  DigitPlace of[kDeepestBlock / kQuadDepth] = {};
};

inline constexpr DigitPlaces kDigitPlaces;

/// Codes: 256 digits in a block's first 52 bytes.
struct TernaryDigits {
  static constexpr int kBits = 2;
  static constexpr size_t kWords = 13;

  uint8_t bytes[kWords * kWordBytes];

  static TernaryDigits of(const uint8_t (&codes)[kDeepestBlock]) noexcept {
    uint32_t numbers[kWords * kWordBytes] = {};
    for (size_t i = 0; i < kDeepestBlock; ++i) numbers[byte_of(i)] += codes[i] * 81 / power_of(i);
    TernaryDigits digits{};
    for (size_t i = 0; i < sizeof digits.bytes; ++i) {
      digits.bytes[i] = static_cast<uint8_t>(divide_up(size_t{numbers[i]} * 256, 243));
    }
    return digits;
  }

  int operator[](size_t i) const noexcept {
    return static_cast<uint8_t>(bytes[byte_of(i)] * power_of(i)) * 3 >> 8;
  }

  void read(const std::byte* block) noexcept { std::memcpy(bytes, block, sizeof bytes); }
  void write(std::byte* block) const noexcept { std::memcpy(block, bytes, sizeof bytes); }

 private:
  static size_t byte_of(size_t i) noexcept {
    return kDigitPlaces.of[i / kQuadDepth].word * kWordBytes + i % kQuadDepth;
  }
  static uint32_t power_of(size_t i) noexcept {
    return kDigitPlaces.of[i / kQuadDepth].powers & 0xffff;
  }
};

template <class F>
concept HasDigits = Indirect<F> && std::is_same_v<typename F::Codes, TernaryDigits>;

/// The scales, and then a line for each word.
template <HasDigits F>
struct PackedBlock<F> {
  using Layout = CodeLayout<TernaryDigits::kBits>;
  static constexpr size_t kGroups = F::kDepth / kGroupDepth;

  static constexpr size_t word_at(size_t word) noexcept {
    return kPanelRows * F::Scales::kScaleBytes + word * kLineBytes;
  }
  static constexpr size_t kBytes = word_at(TernaryDigits::kWords);

  static void pack(const Block<F>& block, std::byte* __restrict to, size_t lane) noexcept {
    write_unaligned(to + 2 * lane, block.scale_bits);
    for (size_t i = 0; i < TernaryDigits::kWords; ++i) {
      std::memcpy(to + word_at(i) + lane * kWordBytes, block.codes.bytes + i * kWordBytes,
                  kWordBytes);
    }
  }

  static Block<F> unpack(const std::byte* from, size_t lane) noexcept {
    Block<F> block{};
    block.scale_bits = read_unaligned<uint16_t>(from + 2 * lane);
    for (size_t i = 0; i < TernaryDigits::kWords; ++i) {
      std::memcpy(block.codes.bytes + i * kWordBytes, from + word_at(i) + lane * kWordBytes,
                  kWordBytes);
    }
    return block;
  }
};

}  // namespace qkern::detail::inline QKERN_FLAGS
