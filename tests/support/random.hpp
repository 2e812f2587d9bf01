// Seeded test data. The generator is spelled out because the standard distributions differ between
// standard libraries, and a failing seed should fail everywhere.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <vector>

namespace qkern::test {

class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  // SplitMix64.
  std::uint64_t bits() {
    state_ += 0x9e3779b97f4a7c15;
    std::uint64_t z = state_;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  // Both ends included.
  template <typename T>
  T integer(T low, T high) {
    const auto first = static_cast<std::uint64_t>(low);
    return static_cast<T>(first + bits() % (static_cast<std::uint64_t>(high) - first + 1));
  }

  float uniform(float low, float high) { return low + (high - low) * unit(); }

  template <typename T>
  std::vector<T> integers(std::size_t count, T low, T high) {
    std::vector<T> values(count);
    for (T& value : values) value = integer(low, high);
    return values;
  }

  // The whole range, -128 included.
  std::vector<std::int8_t> int8s(std::size_t count) {
    std::vector<std::int8_t> values(count);
    for (std::int8_t& value : values) value = static_cast<std::int8_t>(bits());
    return values;
  }

  std::vector<float> uniforms(std::size_t count, float low, float high) {
    std::vector<float> values(count);
    for (float& value : values) value = uniform(low, high);
    return values;
  }

  // Box-Muller, with mean 0.
  std::vector<float> gaussians(std::size_t count, float deviation = 1.0f) {
    std::vector<float> values(count);
    for (std::size_t i = 0; i < count; i += 2) {
      const float radius = deviation * std::sqrt(-2.0f * std::log(1.0f - unit()));
      const float angle = 2.0f * std::numbers::pi_v<float> * unit();
      values[i] = radius * std::cos(angle);
      if (i + 1 < count) values[i + 1] = radius * std::sin(angle);
    }
    return values;
  }

 private:
  float unit() { return static_cast<float>(static_cast<std::int32_t>(bits() >> 40)) * 0x1p-24f; }

  std::uint64_t state_;
};

}  // namespace qkern::test
