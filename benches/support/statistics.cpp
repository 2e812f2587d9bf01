#include "support/statistics.hpp"

#include <algorithm>
#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <limits>
#include <numeric>

namespace qkern::bench {
namespace {

constexpr double kUnbounded = std::numeric_limits<double>::infinity();

// Long double would make a comparison of 100,000 rows slow for no visible gain.
using Policy = boost::math::policies::policy<boost::math::policies::promote_double<false>>;

double count(std::span<const double> values) {
  return static_cast<double>(values.size());
}

double square(double x) {
  return x * x;
}

}  // namespace

Ratio ratio_from_log(Estimate log_ratio) {
  return {std::exp(log_ratio.value), std::exp(log_ratio.value - log_ratio.margin),
          std::exp(log_ratio.value + log_ratio.margin)};
}

double mean(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / count(values);
}

double standard_deviation(std::span<const double> values) {
  if (values.size() < 2) return 0;
  const double center = mean(values);
  double sum = 0;
  for (const double value : values) sum += square(value - center);
  return std::sqrt(sum / (count(values) - 1));
}

double robust_deviation(std::vector<double> values) {
  constexpr double kNormalConsistency = 1.4826;
  const double center = median(values);
  for (double& value : values) value = std::abs(value - center);
  return kNormalConsistency * median(values);
}

double normal_critical_value(double alpha) {
  return boost::math::quantile(
      complement(boost::math::normal_distribution<double, Policy>(), alpha / 2));
}

double t_critical_value(double alpha, double degrees_of_freedom) {
  const boost::math::students_t_distribution<double, Policy> t(degrees_of_freedom);
  return boost::math::quantile(complement(t, alpha / 2));
}

Estimate trimmed_mean(std::vector<double> values, double alpha) {
  if (values.size() < 2) return {mean(values), kUnbounded};
  std::sort(values.begin(), values.end());
  const std::size_t trimmed = values.size() > 6 ? (values.size() - 6) / 5 : 0;
  const std::span<const double> kept(&values[trimmed], values.size() - 2 * trimmed);
  for (double& value : values) value = std::clamp(value, kept.front(), kept.back());

  const double winsorized_squares = square(standard_deviation(values)) * (count(values) - 1);
  const double standard_error = std::sqrt(winsorized_squares / (count(kept) * (count(kept) - 1)));
  return {mean(kept), t_critical_value(alpha, count(kept) - 1) * standard_error};
}

Estimate difference_of_means(std::span<const double> before, std::span<const double> after,
                             double alpha) {
  const double difference = mean(after) - mean(before);
  if (before.size() < 2 || after.size() < 2) return {difference, kUnbounded};
  const double variance_before = square(standard_deviation(before)) / count(before);
  const double variance_after = square(standard_deviation(after)) / count(after);
  const double variance = variance_before + variance_after;
  if (variance == 0) return {difference, 0};
  const double degrees_of_freedom = 1 / (square(variance_before / variance) / (count(before) - 1) +
                                         square(variance_after / variance) / (count(after) - 1));
  return {difference, t_critical_value(alpha, degrees_of_freedom) * std::sqrt(variance)};
}

}  // namespace qkern::bench
