// What a model's logits say of the next token.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "forward/architecture.hpp"

namespace qkern::bench::forward {

inline qkern::forward::Token likeliest(std::span<const float> logits) {
  return static_cast<qkern::forward::Token>(std::ranges::max_element(logits) - logits.begin());
}

class Distribution {
 public:
  explicit Distribution(std::span<const float> logits) : logits_(logits) {
    const double highest = std::ranges::max(logits);
    double total = 0;
    for (const float logit : logits) total += std::exp(logit - highest);
    log_total_ = highest + std::log(total);
  }

  [[nodiscard]] double log_probability(std::size_t token) const {
    return logits_[token] - log_total_;
  }

  [[nodiscard]] double divergence_to(const Distribution& other) const {
    double sum = 0;
    for (std::size_t token = 0; token < logits_.size(); ++token) {
      const double own = log_probability(token);
      sum += std::exp(own) * (own - other.log_probability(token));
    }
    return std::max(sum, 0.0);
  }

 private:
  std::span<const float> logits_;
  double log_total_;
};

}  // namespace qkern::bench::forward
