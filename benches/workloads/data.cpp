#include "workloads/data.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace qkern::bench {
namespace {

// SplitMix64. The standard distributions differ between libraries, and are several times slower.
class Bits {
 public:
  explicit Bits(std::uint64_t seed) : state_(seed) {}

  std::uint64_t operator()() {
    std::uint64_t bits = state_ += 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31);
  }

 private:
  std::uint64_t state_;
};

template <class T, class ValueAt>
Buffer<T> tabulate(std::size_t count, ValueAt value_at) {
  Buffer<T> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = value_at(static_cast<std::int64_t>(i));
  return values;
}

}  // namespace

Buffer<float> random_normal(std::size_t count, std::uint64_t seed, float deviation) {
  constexpr std::uint64_t kPart = 0xFFFF;
  // Four uniform parts of that range have a mean of 2 ranges and a variance of a third of one.
  const float scale = deviation * std::sqrt(3.0F) / kPart;
  return tabulate<float>(count, [scale, next = Bits(seed)](std::int64_t) mutable {
    const std::uint64_t bits = next();
    const std::uint64_t sum =
        (bits & kPart) + (bits >> 16 & kPart) + (bits >> 32 & kPart) + (bits >> 48);
    return static_cast<float>(static_cast<int>(sum) - static_cast<int>(2 * kPart)) * scale;
  });
}

Buffer<float> random_uniform(std::size_t count, std::uint64_t seed, float low, float high) {
  return tabulate<float>(count, [=, next = Bits(seed)](std::int64_t) mutable {
    return low + (high - low) * 0x1p-24F * static_cast<float>(static_cast<int>(next() >> 40));
  });
}

Buffer<std::int8_t> random_int8(std::size_t count, std::uint64_t seed) {
  Buffer<std::int8_t> values(count);
  Bits next(seed);
  for (std::size_t i = 0; i < count; i += sizeof(std::uint64_t)) {
    const std::uint64_t bits = next();
    std::memcpy(&values[i], &bits, std::min(sizeof bits, count - i));
  }
  return values;
}

std::vector<std::size_t> sample_indices(std::size_t count, std::size_t limit, std::uint64_t seed) {
  std::vector<std::size_t> indices(std::min(count, limit));
  Bits next(seed);
  // One from each of equal stretches, which keeps them distinct and spread out.
  for (std::size_t i = 0; i < indices.size(); ++i) {
    const std::size_t first = i * count / indices.size();
    indices[i] = first + next() % ((i + 1) * count / indices.size() - first);
  }
  if (!indices.empty()) {
    indices.back() = count - 1;
    indices.front() = 0;
  }
  return indices;
}

Buffer<std::int8_t> ramp8(std::size_t count) {
  return tabulate<std::int8_t>(
      count, [](std::int64_t i) { return static_cast<std::int8_t>(i % 256 - 128); });
}

Buffer<float> saw(std::size_t count) {
  return tabulate<float>(count,
                         [](std::int64_t i) { return static_cast<float>(i % 200 - 100) / 100; });
}

Buffer<float> line(std::size_t count) {
  return tabulate<float>(count, [middle = static_cast<float>(count) / 2](std::int64_t i) {
    return (static_cast<float>(i) - middle) / 100;
  });
}

Buffer<float> unit(std::size_t count) {
  return tabulate<float>(
      count, [count](std::int64_t i) { return static_cast<float>(i) / static_cast<float>(count); });
}

}  // namespace qkern::bench
