#include "forward/attention.hpp"

#include <algorithm>
#include <cmath>

#include "forward/vector_math.hpp"

namespace qkern::forward {

Attention::Attention(const Llama& model, std::size_t capacity)
    : architecture_(model.architecture),
      // An odd number of cache lines, or a key's values would all fall in a few sets of the cache.
      key_stride_(in_whole_chunks(capacity) + 16),
      value_stride_(in_whole_chunks(architecture_.head_width)),
      scores_(kSums * key_stride_),
      mixed_(kSums * value_stride_) {
  for (std::size_t position = 0; position < capacity; ++position) {
    for (const double frequency : model.rope_frequencies) {
      const double angle = static_cast<double>(position) * frequency;
      turns_.insert(turns_.end(),
                    {static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))});
    }
  }
  caches_.assign(
      architecture_.layers * architecture_.kv_heads,
      {Floats(architecture_.head_width * key_stride_), Floats(capacity * value_stride_)});
}

// A head at a time, so that its cache stays in the CPU's.
void Attention::attend(std::size_t layer, std::size_t position, std::span<float> queries,
                       std::span<float> keys, std::span<const float> values, std::span<float> out) {
  const Architecture& a = architecture_;
  const std::size_t sharers = a.heads / a.kv_heads;
  for (std::size_t kv_head = 0; kv_head < a.kv_heads; ++kv_head) {
    HeadCache& cache = caches_[layer * a.kv_heads + kv_head];
    queries_.clear();
    for (std::size_t token = 0; token < queries.size() / a.query_width(); ++token) {
      const float* const turns = &turns_[(position + token) * a.head_width];
      const std::size_t kv_at = token * a.kv_width() + kv_head * a.head_width;
      rotate_pairs(keys.subspan(kv_at, a.head_width), turns);
      remember(cache, position + token, &keys[kv_at], &values[kv_at]);
      for (std::size_t head = kv_head * sharers; head < (kv_head + 1) * sharers; ++head) {
        const std::size_t at = token * a.query_width() + head * a.head_width;
        rotate_pairs(queries.subspan(at, a.head_width), turns);
        queries_.push_back({&queries[at], position + token + 1, &out[at]});
      }
    }
    for (std::size_t i = 0; i < queries_.size(); i += kSums) {
      recall(cache, std::span(queries_).subspan(i, std::min(kSums, queries_.size() - i)));
    }
  }
}

void Attention::remember(HeadCache& cache, std::size_t position, const float* key,
                         const float* value) const {
  const std::size_t width = architecture_.head_width;
  for (std::size_t i = 0; i < width; ++i) cache.keys[i * key_stride_ + position] = key[i];
  std::copy_n(value, width, &cache.values[position * value_stride_]);
}

// The last query sees the most tokens. The others give those after their own no weight.
void Attention::recall(const HeadCache& cache, std::span<const Query> queries) {
  const std::size_t width = architecture_.head_width;
  const std::size_t tokens = queries.back().tokens;
  std::array<const float*, kSums> asked{}, weights{};
  std::array<float*, kSums> scores{}, mixed{};
  for (std::size_t s = 0; s < kSums; ++s) {
    asked[s] = queries[std::min(s, queries.size() - 1)].values;
    weights[s] = scores[s] = &scores_[s * key_stride_];
    mixed[s] = &mixed_[s * value_stride_];
  }
  weighted_sums(asked, width, cache.keys.data(), key_stride_, in_whole_chunks(tokens), scores);
  for (std::size_t s = 0; s < queries.size(); ++s) {
    softmax({scores[s], in_whole_chunks(tokens)}, queries[s].tokens,
            1 / std::sqrt(static_cast<float>(width)));
  }
  weighted_sums(weights, tokens, cache.values.data(), value_stride_, value_stride_, mixed);
  for (std::size_t s = 0; s < queries.size(); ++s) std::copy_n(mixed[s], width, queries[s].out);
}

}  // namespace qkern::forward
