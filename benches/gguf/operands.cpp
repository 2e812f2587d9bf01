#include "gguf/operands.hpp"

#include <algorithm>
#include <limits>

#include "workloads/verify.hpp"

namespace qkern::bench {

Operands::Operands(const ModelPlan& plan, std::size_t largest_batch)
    : largest_(largest_shape(plan, largest_batch)) {}

double Operands::bytes() const {
  return static_cast<double>(largest_.m * sizeof(float)) *
         static_cast<double>(largest_.n + largest_.k);
}

void Operands::check(const Weights& weights, std::size_t m, Options options, Findings& findings) {
  if (a_.empty()) a_ = random_normal(largest_.m * largest_.k, 2);
  out_.resize(largest_.m * largest_.n);
  // Another row may have left the right answer here.
  std::fill_n(out_.begin(), m * weights.rows(), std::numeric_limits<float>::quiet_NaN());
  multiply(weights, m, options);
  findings.threads = std::max(findings.threads, last_product_path().threads);

  const FloatProduct product{
      .shape = {m, weights.rows(), weights.cols()},
      .a = a_,
      .weight_row = [&](std::size_t row, std::span<float> to) { weights.dequantize_row(row, to); }};
  const Activations used = activations_used(weights.format(), weights.cols(), options);
  findings.error = std::max(findings.error, spot_check_float_product(product, out_, used));
}

}  // namespace qkern::bench
