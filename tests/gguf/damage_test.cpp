// A quick, seeded stand-in for the fuzzer: no damage to a file gets past the reader's checks.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>

#include "gguf/exercise.hpp"

namespace qkern::test {
namespace {

// In a heap block of the exact size, where AddressSanitizer sees a read past the end.
bool opens(std::string_view file) {
  const std::span<const std::byte> bytes = bytes_of(file);
  return exercise(std::vector(bytes.begin(), bytes.end()));
}

TEST(GgufDamage, AFileThatIsCutAnywhereIsRefused) {
  const std::string file = varied_file();
  ASSERT_TRUE(opens(file));
  for (std::size_t size = 0; size < file.size(); ++size) {
    EXPECT_FALSE(opens(file.substr(0, size))) << size;
  }
}

TEST(GgufDamage, RandomDamageIsRefusedOrHarmless) {
  constexpr int kTrials = 5000;
  constexpr std::array<std::uint64_t, 8> kExtremes{0,          1,          9,          1U << 20,
                                                   UINT32_MAX, 1ULL << 47, 1ULL << 63, UINT64_MAX};
  const std::string sound = varied_file();
  std::mt19937_64 random(1);
  int opened = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    std::string file = sound;
    for (std::uint64_t edits = 1 + random() % 3; edits != 0; --edits) {
      const std::size_t at = random() % (file.size() - 8);
      if (random() % 2 == 0) {
        file[at] = static_cast<char>(random());
      } else {
        std::ranges::copy(encode(kExtremes[random() % kExtremes.size()]), &file[at]);
      }
    }
    opened += opens(file) ? 1 : 0;
  }
  EXPECT_GT(opened, kTrials / 20);
  EXPECT_LT(opened, kTrials / 2);
}

}  // namespace
}  // namespace qkern::test
