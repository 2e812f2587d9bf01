// One side of a race, which can be timed in short readings.
#pragma once

#include <cstddef>
#include <memory>

#include "harness/row.hpp"
#include "support/row_name.hpp"

namespace qkern::bench::versus {

class Entrant {
 public:
  virtual ~Entrant() = default;

  /// One iteration.
  virtual void step() = 0;
  /// Changes whatever may be lucky or unlucky, such as where the weights lie.
  virtual void next_round() {}
  /// Undoes what other lanes did to the caches and the cores.
  void settle();

  /// Nanoseconds an iteration.
  double take_reading();
  /// Of the latest iteration that was timed.
  [[nodiscard]] Seconds pace() const { return pace_; }

 protected:
  explicit Entrant(Mode mode);

  /// Times `steps` iterations. A constructor ends with one, so that readings know their length.
  void time(std::size_t steps);

  Mode mode_;

 private:
  Seconds pace_{};
  bool is_settled_ = false;
  std::shared_ptr<void> pages_;
};

}  // namespace qkern::bench::versus
