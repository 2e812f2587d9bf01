// Plain causal attention on one thread, with rotary positions and an f32 cache.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <xsimd/xsimd.hpp>

#include "forward/model.hpp"

namespace qkern::forward {

/// Each token is computed alone and in one order, so batching cannot change its bits.
class Attention {
 public:
  /// `capacity` is the most tokens that the cache holds.
  Attention(const Llama& model, std::size_t capacity);

  /// Takes the queries, keys and values of the tokens from `position` on, and caches the last two.
  /// Rotates queries and keys in place.
  void attend(std::size_t layer, std::size_t position, std::span<float> queries,
              std::span<float> keys, std::span<const float> values, std::span<float> out);

 private:
  using Floats = std::vector<float, xsimd::aligned_allocator<float, 64>>;
  // Keys are transposed so that scores, like outputs, are sums of scaled rows, which vectorize.
  struct HeadCache {
    Floats keys;    // [head_width, key_stride_]
    Floats values;  // [capacity, value_stride_]
  };
  struct Query {
    const float* values;
    std::size_t tokens;  // that it sees
    float* out;
  };

  void remember(HeadCache& cache, std::size_t position, const float* key, const float* value) const;
  void recall(const HeadCache& cache, std::span<const Query> queries);

  Architecture architecture_;
  std::size_t key_stride_;
  std::size_t value_stride_;
  std::vector<float> turns_;       // [capacity, head_width / 2, cosine and sine]
  std::vector<HeadCache> caches_;  // [layers, kv_heads]
  std::vector<Query> queries_;     // of one head of keys
  Floats scores_;
  Floats mixed_;
};

}  // namespace qkern::forward
