// The activations and outputs that all gguf/ rows share, so that alternating rows add no memory.
#pragma once

#include <cstddef>

#include <qkern/matmul.hpp>

#include "workloads/data.hpp"
#include "workloads/model_plan.hpp"

namespace qkern::bench {

/// The largest error, and the most threads, among the products that were checked.
struct Findings {
  double error = 0;
  int threads = 1;
};

class Operands {
 public:
  /// Takes no memory until a product is checked.
  Operands(const ModelPlan& plan, std::size_t largest_batch);

  [[nodiscard]] double bytes() const;

  /// Multiplies, checks a sample of the result and adds to `findings`. Throws WrongResult.
  void check(const Weights& weights, std::size_t m, Options options, Findings& findings);

  /// Only after a check.
  void multiply(const Weights& weights, std::size_t m, Options options) {
    matmul(weights, a_, m, out_, {}, options);
  }

 private:
  Shape largest_;
  Buffer<float> a_;
  Buffer<float> out_;
};

}  // namespace qkern::bench
