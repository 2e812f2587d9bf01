#pragma once

#include <algorithm>
#include <vector>

#include "gpu/device_row.hpp"

namespace qkern::bench {

enum class Reuse { hot, cold };

/// Copies of one matrix on the device, taken in turn. Cold, there are more than a cache holds.
template <class OnDevice>
class Rotation {
 public:
  template <class Host>
  Rotation(const Host& weights, Reuse reuse) {
    constexpr std::size_t kMaxCopies = 4096;
    const std::size_t bytes = copies_.emplace_back(weights).memory_bytes();
    const std::size_t count =
        reuse == Reuse::hot ? 1 : std::min(uncached_bytes() / bytes + 1, kMaxCopies);
    while (copies_.size() < count) copies_.emplace_back(weights);
  }

  const OnDevice& next() { return copies_[turn_++ % copies_.size()]; }

 private:
  std::vector<OnDevice> copies_;
  std::size_t turn_ = 0;
};

}  // namespace qkern::bench
