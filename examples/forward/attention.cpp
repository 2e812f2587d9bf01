#include "forward/attention.hpp"

#include <algorithm>
#include <cmath>

namespace qkern::forward {
namespace {

// out = the sum of factors[i] * rows[i]
void weighted_sum(std::span<const float> factors, const float* rows, std::size_t stride,
                  std::span<float> out) {
  std::ranges::fill(out, 0.0F);
  for (const float factor : factors) {
    for (std::size_t i = 0; i < out.size(); ++i) out[i] += factor * rows[i];
    rows += stride;
  }
}

void softmax(std::span<float> scores, float scale) {
  const float highest = std::ranges::max(scores);
  float total = 0;
  for (float& score : scores) total += score = std::exp(scale * (score - highest));
  for (float& score : scores) score /= total;
}

}  // namespace

Attention::Attention(const Llama& model, std::size_t capacity)
    : architecture_(model.architecture), capacity_(capacity), scores_(capacity) {
  for (std::size_t position = 0; position < capacity; ++position) {
    for (const double frequency : model.rope_frequencies) {
      const double angle = static_cast<double>(position) * frequency;
      turns_.push_back({static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))});
    }
  }
  const std::vector<float> empty(capacity * architecture_.head_width);
  caches_.assign(architecture_.layers * architecture_.kv_heads, {empty, empty});
}

void Attention::attend(std::size_t layer, std::size_t position, std::span<float> queries,
                       std::span<float> keys, std::span<const float> values, std::span<float> out) {
  const Architecture& a = architecture_;
  HeadCache* caches = &caches_[layer * a.kv_heads];
  for (std::size_t token = 0; token < queries.size() / a.query_width(); ++token, ++position) {
    rotate(queries.subspan(token * a.query_width(), a.query_width()), position);
    rotate(keys.subspan(token * a.kv_width(), a.kv_width()), position);
    for (std::size_t head = 0; head < a.kv_heads; ++head) {
      const std::size_t at = token * a.kv_width() + head * a.head_width;
      remember(caches[head], position, &keys[at], &values[at]);
    }
    for (std::size_t head = 0; head < a.heads; ++head) {
      const std::size_t at = token * a.query_width() + head * a.head_width;
      recall(caches[head / (a.heads / a.kv_heads)], position + 1, &queries[at], &out[at]);
    }
  }
}

// GGUF keeps the two values that turn together side by side.
void Attention::rotate(std::span<float> heads, std::size_t position) const {
  const std::size_t pairs = architecture_.head_width / 2;
  for (float* pair = heads.data(); pair != heads.data() + heads.size();) {
    for (const Turn turn : std::span(turns_).subspan(position * pairs, pairs)) {
      const float x = pair[0], y = pair[1];
      *pair++ = x * turn.cos - y * turn.sin;
      *pair++ = x * turn.sin + y * turn.cos;
    }
  }
}

void Attention::remember(HeadCache& cache, std::size_t position, const float* key,
                         const float* value) const {
  for (std::size_t i = 0; i < architecture_.head_width; ++i) {
    cache.keys[i * capacity_ + position] = key[i];
    cache.values[position * architecture_.head_width + i] = value[i];
  }
}

void Attention::recall(const HeadCache& cache, std::size_t tokens, const float* query, float* out) {
  const std::size_t width = architecture_.head_width;
  const std::span scores(scores_.data(), tokens);
  weighted_sum({query, width}, cache.keys.data(), capacity_, scores);
  softmax(scores, 1 / std::sqrt(static_cast<float>(width)));
  weighted_sum(scores, cache.values.data(), width, {out, width});
}

}  // namespace qkern::forward
