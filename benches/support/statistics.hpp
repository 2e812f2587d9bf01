// Estimates and intervals. Ratios of times are handled as logarithms, where noise is symmetric.
#pragma once

#include <span>
#include <vector>

#include "support/quantile.hpp"

namespace qkern::bench {

struct Estimate {
  double value = 0;
  double margin = 0;  // half the interval's width; infinite when the samples cannot tell
};

// Of two times. The bounds are 0 and infinity when there were too few samples.
struct Ratio {
  double value = 1;
  double low = 1;
  double high = 1;
};

Ratio ratio_from_log(Estimate log_ratio);

double mean(std::span<const double> values);
double standard_deviation(std::span<const double> values);  // 0 for fewer than two values
double robust_deviation(std::vector<double> values);        // from the median absolute deviation

// The value that a normal or t variable exceeds, in either direction, with probability alpha.
double normal_critical_value(double alpha);
double t_critical_value(double alpha, double degrees_of_freedom);

// A t interval for the trimmed mean (Tukey and McLaughlin). Nothing is trimmed from up to ten
// values, which have no degrees of freedom to spare, and up to a fifth a side from more.
Estimate trimmed_mean(std::vector<double> values, double alpha);

// Welch's t interval for mean(after) - mean(before).
Estimate difference_of_means(std::span<const double> before, std::span<const double> after,
                             double alpha);

}  // namespace qkern::bench
