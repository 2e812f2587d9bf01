#include "workloads/routed_product.hpp"

#include <algorithm>
#include <limits>

namespace qkern::bench {

RoutedProduct::RoutedProduct(std::span<const Weights> experts, std::size_t m, std::size_t used,
                             bool row_per_choice)
    : experts_(experts), m_(m), used_(used), row_per_choice_(row_per_choice), choices_(m * used) {
  for (std::size_t i = 0; i < choices_.size(); ++i) {
    choices_[i] = static_cast<std::int32_t>(i % experts.size());
  }
}

std::size_t RoutedProduct::input_values() const {
  return (row_per_choice_ ? choices_.size() : m_) * experts_[0].cols();
}

std::size_t RoutedProduct::output_values() const {
  return choices_.size() * experts_[0].rows();
}

void RoutedProduct::multiply(std::span<const float> a, std::span<float> out,
                             const Options& options) const {
  matmul_experts(experts_, {choices_, used_, row_per_choice_}, a, m_, out, options);
}

double RoutedProduct::check(std::span<const float> a, std::span<float> out,
                            const Options& options) const {
  std::ranges::fill(out.first(output_values()), std::numeric_limits<float>::quiet_NaN());
  multiply(a, out, options);
  double error = 0;
  const std::size_t checked = std::min(choices_.size(), experts_.size());
  for (std::size_t choice = choices_.size() - checked; choice < choices_.size(); ++choice) {
    const Weights& expert = experts_[static_cast<std::size_t>(choices_[choice])];
    const std::size_t row = row_per_choice_ ? choice : choice / used_;
    error = std::max(
        error, check_product(expert, a.subspan(row * expert.cols(), expert.cols()), 1,
                             out.subspan(choice * expert.rows(), expert.rows()), options, kSpot));
  }
  return error;
}

void RoutedProduct::move_on() {
  const auto count = static_cast<std::int32_t>(experts_.size());
  for (std::int32_t& expert : choices_) {
    expert += static_cast<std::int32_t>(used_);
    if (expert >= count) expert -= count;
  }
}

}  // namespace qkern::bench
