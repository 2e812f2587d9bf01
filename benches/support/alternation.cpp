#include "support/alternation.hpp"

#include <cmath>

namespace qkern::bench {

// In A B A B A every reading starts from the other side's caches, and each side leads in half of
// the neighbouring pairs, which cancels a steady drift. The sides take turns to open a round.
bool Alternation::add_round(const TakeReading& baseline, const TakeReading& candidate,
                            RoundLength length) {
  std::vector<double> readings;
  double measured_ns = 0;
  for (std::size_t count = 1, side = opening_side(); count <= length.most;
       ++count, side = 1 - side) {
    const std::optional<double> reading = side == 0 ? baseline() : candidate();
    if (!reading) return false;
    measured_ns += readings.emplace_back(*reading);
    if (count % 2 == 1 && count >= length.fewest && measured_ns > length.enough_ns) break;
  }
  add_round(readings);
  return true;
}

void Alternation::add_round(std::span<const double> readings) {
  std::vector<double> log_ratios;
  for (std::size_t i = 0; i < readings.size(); ++i) {
    times_[(opening_side() + i) % 2].push_back(readings[i]);
    if (i > 0) log_ratios.push_back(std::log(times_[1].back() / times_[0].back()));
  }
  log_ratios_.push_back(median(log_ratios));
}

Ratio Alternation::ratio(double alpha) const {
  return ratio_from_log(trimmed_mean(log_ratios_, alpha));
}

}  // namespace qkern::bench
