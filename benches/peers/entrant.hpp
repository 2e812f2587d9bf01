// One lane's work for one row, ready to be checked and timed.
#pragma once

#include <cstddef>
#include <optional>

#include "harness/row.hpp"
#include "peers/names.hpp"

namespace qkern::bench::versus {

/// The most rounds of a race. A hot lane has a copy of its weights for each, if they are small:
/// where those lie changes a time by several per cent, and the interval should cover that.
inline constexpr std::size_t kMostRounds = 16;

int thread_count(Mode mode);

/// How many prepared copies of its weights a lane holds for a product.
std::size_t copies_for(const RowName& row, std::size_t weight_bytes);

class Entrant {
 public:
  virtual ~Entrant() = default;

  /// One iteration.
  void step() {
    if (mode_.cold) next_copy();
    run(copy_);
  }
  void next_copy() { copy_ = copy_ + 1 < copies_ ? copy_ + 1 : 0; }
  /// Undoes what other lanes did to the caches and the cores.
  void settle();

  /// Nanoseconds an iteration. The first reading also checks the output, since a long product is
  /// too dear to run just for that. Throws if it is wrong.
  double take_reading();
  /// The relative L2 error that the check found.
  double error();
  /// Throws if the lane has gone wrong since then.
  virtual void check_after_timing() {}

  /// Of the latest iteration that was timed.
  [[nodiscard]] Seconds pace() const { return pace_; }
  [[nodiscard]] const Counters& counters() const { return counters_; }

 protected:
  Entrant(Mode mode, std::size_t copies);

  /// For the end of a constructor: leaves nothing to be set up inside a reading.
  void run_first_time();

  Counters counters_;

 private:
  virtual void run(std::size_t copy) = 0;
  virtual void poison_output() {}
  /// Judges the output of the latest run, which used this copy, and returns its error.
  virtual double check(std::size_t copy) = 0;

  Mode mode_;
  std::size_t copies_;
  std::size_t copy_ = 0;
  Seconds pace_{};
  std::optional<double> error_;
  std::shared_ptr<void> pages_;
};

}  // namespace qkern::bench::versus
