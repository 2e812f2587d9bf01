// Benchmark inputs. The random ones depend on the seed alone, on every machine.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <vector>

namespace qkern::bench {

/// Starts each buffer on a cache line, so that a row's time does not depend on where malloc put it.
template <class T>
struct CacheLineAllocator {
  using value_type = T;
  static constexpr std::align_val_t kAlignment{64};

  CacheLineAllocator() = default;
  template <class U>
  explicit CacheLineAllocator(const CacheLineAllocator<U>& /*other*/) {}

  T* allocate(std::size_t count) {
    return static_cast<T*>(::operator new(count * sizeof(T), kAlignment));
  }
  void deallocate(T* block, std::size_t /*count*/) { ::operator delete(block, kAlignment); }
  bool operator==(const CacheLineAllocator&) const = default;
};

template <class T>
using Buffer = std::vector<T, CacheLineAllocator<T>>;

// With one seed, a row of activations would equal a row of weights, and their huge product would
// make every other output's error look small.
inline constexpr std::uint64_t kWeightSeed = 1;
inline constexpr std::uint64_t kActivationSeed = 2;

/// Bell-shaped values of mean 0: each is the sum of four uniform ones, which is quick to draw.
Buffer<float> random_normal(std::size_t count, std::uint64_t seed, float deviation = 1.0F);
Buffer<float> random_uniform(std::size_t count, std::uint64_t seed, float low, float high);
/// Uniform over every int8 value, -128 too.
Buffer<std::int8_t> random_int8(std::size_t count, std::uint64_t seed);

/// Up to `limit` distinct indices below `count`, ascending, with the first and the last among them.
std::vector<std::size_t> sample_indices(std::size_t count, std::size_t limit, std::uint64_t seed);

// The core groups' inputs, by flat index i.
Buffer<std::int8_t> ramp8(std::size_t count);  ///< i % 256 - 128
Buffer<float> saw(std::size_t count);          ///< (i % 200 - 100) / 100
Buffer<float> line(std::size_t count);         ///< (i - count / 2) / 100
Buffer<float> unit(std::size_t count);         ///< i / count

}  // namespace qkern::bench
