// A stopwatch, and statistics over its readings, for timing kernels inside an application.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "qkern/base/config.hpp"
#include "qkern/base/error.hpp"

namespace qkern {
inline namespace QKERN_FLAGS {

/// Billions of operations a second, which is operations a nanosecond. 0 if `ns` is 0.
constexpr double compute_gflops(std::uint64_t ops, std::uint64_t ns) noexcept {
  return ns == 0 ? 0.0 : static_cast<double>(ops) / static_cast<double>(ns);
}

}  // namespace QKERN_FLAGS

/// Measures real time on the monotonic clock, so it assumes nothing about the CPU's frequency.
class Timer {
 public:
  /// Begins a new measurement, discarding the last.
  QKERN_MEMBER void start() noexcept {
    running_ = true;
    started_ = Clock::now();
  }

  /// Freezes the reading. Does nothing unless the timer is running.
  QKERN_MEMBER void stop() noexcept {
    if (!running_) return;
    stopped_ = Clock::now();
    running_ = false;
  }

  QKERN_MEMBER void reset() noexcept { *this = Timer(); }

  /// The time from start() to stop(), or until now while running. 0 before the first start().
  QKERN_MEMBER std::uint64_t elapsed_ns() const noexcept {
    const std::chrono::nanoseconds elapsed = (running_ ? Clock::now() : stopped_) - started_;
    return static_cast<std::uint64_t>(elapsed.count());
  }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point started_;
  Clock::time_point stopped_;
  bool running_ = false;
};

/// Summarizes repeated timings of the same work. Every statistic is 0 while there are no samples.
class BenchStats {
 public:
  /// Each sample times `ops_per_sample` operations.
  QKERN_MEMBER explicit BenchStats(std::uint64_t ops_per_sample) noexcept
      : ops_per_sample_(ops_per_sample) {}
  QKERN_COPYABLE(BenchStats);

  /// Records a timing of `ns` nanoseconds.
  QKERN_MEMBER void add_sample(std::uint64_t ns) {
    samples_.push_back(ns);
    min_ns_ = std::min(min_ns_, ns);
    max_ns_ = std::max(max_ns_, ns);
  }

  /// Forgets the samples and keeps their storage.
  QKERN_MEMBER void clear() noexcept {
    samples_.clear();
    min_ns_ = UINT64_MAX;
    max_ns_ = 0;
  }

  QKERN_MEMBER std::size_t sample_count() const noexcept { return samples_.size(); }
  QKERN_MEMBER std::uint64_t min_ns() const noexcept { return samples_.empty() ? 0 : min_ns_; }
  QKERN_MEMBER std::uint64_t max_ns() const noexcept { return samples_.empty() ? 0 : max_ns_; }

  QKERN_MEMBER double mean_ns() const noexcept {
    if (samples_.empty()) return 0.0;
    return static_cast<double>(min_ns_) + mean_above_min();
  }

  QKERN_MEMBER double median_ns() const { return percentile_ns(50.0); }

  /// Interpolates linearly between samples. Throws std::invalid_argument unless `p` is from 0 (the
  /// minimum) to 100 (the maximum).
  QKERN_MEMBER double percentile_ns(double p) const {
    if (!(p >= 0.0 && p <= 100.0)) {
      detail::fail_in("BenchStats::percentile_ns", "p is %g, expected 0 to 100", p);
    }
    if (samples_.empty()) return 0.0;

    const double rank = p * static_cast<double>(samples_.size() - 1) / 100.0;
    const auto index = static_cast<std::ptrdiff_t>(rank);
    std::vector<std::uint64_t> ordered = samples_;
    const auto below = ordered.begin() + index;
    std::nth_element(ordered.begin(), below, ordered.end());
    if (below + 1 == ordered.end()) return static_cast<double>(*below);

    const std::uint64_t gap = *std::min_element(below + 1, ordered.end()) - *below;
    const double fraction = rank - static_cast<double>(index);
    return static_cast<double>(*below) + fraction * static_cast<double>(gap);
  }

  /// The sample standard deviation (divisor n - 1). 0 for a single sample.
  QKERN_MEMBER double std_dev_ns() const noexcept {
    if (samples_.size() < 2) return 0.0;
    const double mean = mean_above_min();
    double squares = 0.0;
    for (const std::uint64_t ns : samples_) {
      const double deviation = static_cast<double>(ns - min_ns_) - mean;
      squares += deviation * deviation;
    }
    return std::sqrt(squares / static_cast<double>(samples_.size() - 1));
  }

  /// The rate of the fastest sample.
  QKERN_MEMBER double peak_gflops() const noexcept {
    return compute_gflops(ops_per_sample_, min_ns());
  }

  /// All the operations over all the time.
  QKERN_MEMBER double mean_gflops() const noexcept {
    const double mean = mean_ns();
    return mean > 0.0 ? static_cast<double>(ops_per_sample_) / mean : 0.0;
  }

 private:
  // Subtracting the minimum as an integer keeps a small spread exact beside a large mean.
  QKERN_MEMBER double mean_above_min() const noexcept {
    double sum = 0.0;
    for (const std::uint64_t ns : samples_) sum += static_cast<double>(ns - min_ns_);
    return sum / static_cast<double>(samples_.size());
  }

  std::uint64_t ops_per_sample_;
  std::uint64_t min_ns_ = UINT64_MAX;
  std::uint64_t max_ns_ = 0;
  std::vector<std::uint64_t> samples_;
};

}  // namespace qkern
