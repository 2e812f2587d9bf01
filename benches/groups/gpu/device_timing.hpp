// How a gpu/ row is timed.
#pragma once

#include <optional>

#include "groups/gpu/device_row.hpp"

namespace qkern::bench {

/// Some iterations of a row, in a graph. Launched one by one, a kernel that takes microseconds
/// would show only the speed of the host.
class Replay {
 public:
  Replay(DeviceWork work, bool cold);

  /// In one round: whole periods, so that no part of a cold row's memory comes round early.
  [[nodiscard]] std::size_t iterations() const { return iterations_; }

  /// By the device's clock.
  [[nodiscard]] Seconds time(std::size_t rounds) const;

 private:
  void queue_round() const;

  DeviceWork work_;
  bool empties_caches_;
  std::size_t iterations_ = 1;
  std::optional<gpu::Graph> graph_;
};

/// Prepares the row, and warms it up.
Workload timed(const DeviceRow& row);

}  // namespace qkern::bench
