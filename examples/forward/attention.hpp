// Plain causal attention on one thread, with rotary positions and an f32 cache.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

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
  struct Turn {
    float cos, sin;
  };
  // Keys are transposed so that scores, like outputs, are sums of scaled rows, which vectorize.
  struct HeadCache {
    std::vector<float> keys;    // [head_width, capacity]
    std::vector<float> values;  // [capacity, head_width]
  };

  void rotate(std::span<float> heads, std::size_t position) const;
  void remember(HeadCache& cache, std::size_t position, const float* key, const float* value) const;
  void recall(const HeadCache& cache, std::size_t tokens, const float* query, float* out);

  Architecture architecture_;
  std::size_t capacity_;
  std::vector<Turn> turns_;        // [capacity, head_width / 2]
  std::vector<HeadCache> caches_;  // [layers, kv_heads]
  std::vector<float> scores_;
};

}  // namespace qkern::forward
