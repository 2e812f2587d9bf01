// One call of matmul_experts, with tokens dealt to the experts in turn.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <qkern/experts.hpp>

#include "workloads/verify.hpp"

namespace qkern::bench {

class RoutedProduct {
 public:
  /// Each of `m` tokens goes to `used` of `experts`, which must outlive this.
  RoutedProduct(std::span<const Weights> experts, std::size_t m, std::size_t used,
                bool row_per_choice);

  [[nodiscard]] std::size_t input_values() const;
  [[nodiscard]] std::size_t output_values() const;
  [[nodiscard]] std::span<const std::int32_t> choices() const { return choices_; }

  void multiply(std::span<const float> a, std::span<float> out, const Options& options) const;

  /// Multiplies, checks one row of each expert that was chosen, and returns the worst error.
  double check(std::span<const float> a, std::span<float> out, const Options& options) const;

  /// The next batch goes to other experts, which no cache holds.
  void move_on();

 private:
  std::span<const Weights> experts_;
  std::size_t m_;
  std::size_t used_;
  bool row_per_choice_;
  std::vector<std::int32_t> choices_;
};

}  // namespace qkern::bench
