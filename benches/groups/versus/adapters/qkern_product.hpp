// qkern's matmul, as the class of a plug-in's kernel.
#pragma once

#include <qkern/plugin.h>

#include <qkern/matmul.hpp>

namespace qkern::bench::versus {

template <Activations kActivations>
class QkernProduct {
 public:
  /// The lane with int8 activations takes every format, and the others those that use their kind.
  static bool accepts(const qkern_problem& problem) {
    const std::optional<Format> format = parse_format(problem.format);
    return format && problem.k % block_depth(*format) == 0 &&
           (kActivations == Activations::int8 ||
            activations_used(*format, problem.k, {.activations = kActivations}) == kActivations);
  }

  explicit QkernProduct(const qkern_problem& problem)
      : weights_(Weights::from_bytes(
            parse_format(problem.format).value(),
            {static_cast<const std::byte*>(problem.weights), problem.weight_bytes}, problem.n,
            problem.k)),
        m_(problem.m),
        options_{.threads = problem.threads, .activations = kActivations} {}

  void run(const float* a, float* out) const {
    matmul(weights_, {a, m_ * weights_.cols()}, m_, {out, m_ * weights_.rows()}, {}, options_);
  }

 private:
  Weights weights_;
  std::size_t m_;
  Options options_;
};

}  // namespace qkern::bench::versus
