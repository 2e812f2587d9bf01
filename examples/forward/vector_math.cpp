#include "forward/vector_math.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <numbers>

// The compiler vectorizes these loops, once for each width that an x86 CPU may have.
#if defined(__x86_64__) && defined(__ELF__) && !defined(__clang__)
#define FOR_EACH_WIDTH [[gnu::target_clones("avx512f", "fma", "default")]]
#else
#define FOR_EACH_WIDTH
#endif

namespace qkern::forward {
namespace {

using Chunk = std::array<float, kChunk>;

// Within 1e-5 of e^x from -87 to 87, and constant beyond. No compiler vectorizes std::exp.
[[gnu::always_inline]] inline float exponential(float x) {
  constexpr std::uint32_t kSign = 1U << 31;
  constexpr float kWhole = 0x1.8p23F;  // Adding it leaves a rounded whole number in the low bits.
  // Bounded as an integer, which GCC does not turn into branches.
  const auto bits = std::bit_cast<std::uint32_t>(x);
  x = std::bit_cast<float>(std::min(bits & ~kSign, std::bit_cast<std::uint32_t>(87.0F)) |
                           (bits & kSign));
  const float shifted = x * std::numbers::log2e_v<float> + kWhole;
  const float rest = x - (shifted - kWhole) * std::numbers::ln2_v<float>;
  float series = 1.0F / 720;
  for (const float term : {1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F}) {
    series = series * rest + term;
  }
  return series * std::bit_cast<float>((std::bit_cast<std::uint32_t>(shifted) + 127) << 23);
}

// By halves, so that it too is done in vectors.
template <std::size_t kCount = kChunk, class Combine>
[[gnu::always_inline]] inline float reduce(Chunk& lanes, Combine combine) {
  for (std::size_t i = 0; i < kCount / 2; ++i) lanes[i] = combine(lanes[i], lanes[i + kCount / 2]);
  if constexpr (kCount > 2) return reduce<kCount / 2>(lanes, combine);
  return lanes[0];
}

}  // namespace

FOR_EACH_WIDTH void weighted_sums(std::array<const float*, kSums> factors, std::size_t count,
                                  const float* rows, std::size_t stride, std::size_t width,
                                  std::array<float*, kSums> outs) {
  for (std::size_t first = 0; first < width; first += kChunk) {
    static_assert(kSums == 3);
    Chunk a{}, b{}, c{};
    for (std::size_t row = 0; row < count; ++row) {
      const float* const values = rows + row * stride + first;
#pragma GCC unroll 8
      for (std::size_t i = 0; i < kChunk; ++i) {
        const float value = values[i];
        a[i] += factors[0][row] * value;
        b[i] += factors[1][row] * value;
        c[i] += factors[2][row] * value;
      }
    }
    for (std::size_t i = 0; i < kChunk; ++i) outs[0][first + i] = a[i];
    for (std::size_t i = 0; i < kChunk; ++i) outs[1][first + i] = b[i];
    for (std::size_t i = 0; i < kChunk; ++i) outs[2][first + i] = c[i];
  }
}

FOR_EACH_WIDTH void softmax(std::span<float> all, std::size_t count, float scale) {
  constexpr float kLowest = std::numeric_limits<float>::lowest();
  const auto larger = [](float a, float b) { return a > b ? a : b; };
  const std::span scores = all.first(in_whole_chunks(count));
  std::ranges::fill(scores.subspan(count), kLowest);
  Chunk lanes;
  lanes.fill(kLowest);
  for (std::size_t first = 0; first < scores.size(); first += kChunk) {
    for (std::size_t i = 0; i < kChunk; ++i) lanes[i] = larger(lanes[i], scores[first + i]);
  }
  const float highest = reduce(lanes, larger);
  lanes.fill(0);
  for (std::size_t first = 0; first < scores.size(); first += kChunk) {
    float* const chunk = &scores[first];
    for (std::size_t i = 0; i < kChunk; ++i)
      lanes[i] += chunk[i] = exponential(scale * (chunk[i] - highest));
  }
  const float share = 1 / reduce(lanes, [](float a, float b) { return a + b; });
  for (float& score : scores) score *= share;
  std::ranges::fill(all.subspan(count), 0.0F);
}

FOR_EACH_WIDTH void rotate_pairs(std::span<float> values, const float* turns) {
  for (std::size_t i = 0; i < values.size(); i += 2) {
    const float x = values[i], y = values[i + 1], cos = turns[i], sin = turns[i + 1];
    values[i] = x * cos - y * sin;
    values[i + 1] = x * sin + y * cos;
  }
}

FOR_EACH_WIDTH void apply_gates(std::span<const float> gates, std::span<float> values) {
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] *= gates[i] / (1 + exponential(-gates[i]));
}

}  // namespace qkern::forward
