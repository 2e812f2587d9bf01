// Drives a probe on one thread or on all, to find a ceiling or to time it as a row.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "workloads/roofline.hpp"

namespace qkern::bench {

enum class Level { l1, l2, l3, memory };

/// The level that holds `footprint` bytes when they are shared out among the threads.
Level level_holding(std::size_t footprint, int threads);

/// A footprint that fits `level` with room to spare and overflows the one before it.
std::size_t footprint_within(Level level, int threads);

class Stress {
 public:
  /// `units_per_step` is the operations or bytes of all the threads together.
  Stress(std::string_view instruction, std::size_t threads, std::uint64_t units_per_step,
         std::function<void(std::size_t thread)> step);

  static Stress multiply(Multiplier multiplier, Machine machine);
  static Stress read(std::size_t footprint, Machine machine);
  /// Reads a 64-byte-aligned block that outlives the result.
  static Stress read(std::span<const std::byte> block, Machine machine);

  /// The operations, or bytes, of one step() over all the threads.
  static std::uint64_t operations_per_step(Multiplier multiplier, Machine machine);
  static std::uint64_t bytes_per_step(std::size_t footprint, int threads);

  [[nodiscard]] std::string_view instruction() const { return instruction_; }

  /// Runs the probe for some tens of microseconds on each thread.
  void step() const;

  /// Operations or bytes a second, from steps so short that most escape any interruption.
  [[nodiscard]] double peak_rate() const;

 private:
  struct ReadBuffer;
  static Stress read(const std::vector<std::shared_ptr<ReadBuffer>>& buffers, std::size_t footprint,
                     Machine machine);

  std::string_view instruction_;
  std::size_t threads_;
  std::uint64_t units_per_step_;
  double quantile_;  // Of each thread's rates.
  std::function<void(std::size_t thread)> step_;
};

}  // namespace qkern::bench
