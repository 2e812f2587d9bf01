// How far a result is from the expected one.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>

namespace qkern::test {

// |actual - expected| / |expected| in the Euclidean norm. NaN, which fails every `<=`, if the sizes
// differ or `actual` holds a NaN.
inline double relative_l2_error(std::span<const float> actual, std::span<const double> expected) {
  if (actual.size() != expected.size()) return std::nan("");
  double error = 0.0;
  double norm = 0.0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    error += (actual[i] - expected[i]) * (actual[i] - expected[i]);
    norm += expected[i] * expected[i];
  }
  return error == 0.0 ? 0.0 : std::sqrt(error / norm);
}

// 64-bit FNV-1a.
inline std::uint64_t fnv1a(std::span<const std::byte> bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const std::byte byte : bytes)
    hash = (hash ^ static_cast<std::uint8_t>(byte)) * 0x100000001b3;
  return hash;
}

}  // namespace qkern::test
