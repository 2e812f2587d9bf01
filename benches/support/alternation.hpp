// The ratio of two times, from readings in such fine alternation that noise hits both alike.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "support/statistics.hpp"

namespace qkern::bench {

/// Takes one reading: a positive time in nanoseconds, or nothing if it failed.
using TakeReading = std::function<std::optional<double>()>;

/// The length of a round, in readings of both sides together. Odd counts cancel a steady drift.
struct RoundLength {
  std::size_t fewest = 5;
  std::size_t most = 33;
  double enough_ns = 15e6;  ///< Past `fewest`, the round ends once its readings add up to this.
};

/// Collects rounds of readings. A round yields one value, the median ratio of its neighbouring
/// readings, and the interval is taken over rounds. So it covers whatever the caller changes
/// between rounds, such as the launch or the buffers' addresses, and no other bias.
class Alternation {
 public:
  /// Returns false, and adds no round, if a reading fails.
  bool add_round(const TakeReading& baseline, const TakeReading& candidate,
                 RoundLength length = {});

  /// Adds a round that was taken elsewhere: two readings or more, in turns from opening_side().
  void add_round(std::span<const double> readings);

  /// Who opens the next round: 0 is the baseline, and 1 the candidate.
  [[nodiscard]] std::size_t opening_side() const { return (rounds() + 1) % 2; }

  [[nodiscard]] std::size_t rounds() const { return log_ratios_.size(); }

  /// The candidate's time over the baseline's, at a confidence of 1 - alpha. Needs a round.
  [[nodiscard]] Ratio ratio(double alpha = 0.05) const;

  [[nodiscard]] const std::vector<double>& baseline_ns() const { return times_[0]; }
  [[nodiscard]] const std::vector<double>& candidate_ns() const { return times_[1]; }

 private:
  std::array<std::vector<double>, 2> times_;
  std::vector<double> log_ratios_;
};

}  // namespace qkern::bench
