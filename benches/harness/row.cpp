#include "harness/row.hpp"

#include <algorithm>

namespace qkern::bench {

benchmark::IterationCount Slices::next() {
  constexpr benchmark::IterationCount kSlices = 16;
  if (running_ != 0) {
    const Seconds slice = std::chrono::steady_clock::now() - start_;
    taken_ += slice;
    best_ = std::min(best_, slice / static_cast<double>(running_));
    done_ += running_;
  }
  const benchmark::IterationCount left = state_.max_iterations - done_;
  const benchmark::IterationCount usual =
      std::max<benchmark::IterationCount>(state_.max_iterations / kSlices, 1);
  running_ = left < 2 * usual ? left : usual;
  // Asking for one more than is left stops Google Benchmark's clocks.
  if (state_.KeepRunningBatch(std::max<benchmark::IterationCount>(running_, 1))) {
    start_ = std::chrono::steady_clock::now();
    return running_;
  }
  if (done_ != 0 && best_.count() > 0) {
    state_.counters["mean_over_best"] = taken_ / static_cast<double>(done_) / best_;
  }
  return 0;
}

}  // namespace qkern::bench
