// The scan: each of `width` lanes repeats  x = x*x*0.5 + c; acc += x  for `steps` steps.
#pragma once

#include <cstddef>

#include "workloads/data.hpp"

namespace qkern::bench::scan {

inline constexpr std::size_t kOperationsPerStep = 4;
inline constexpr std::size_t kBytesPerLane = 4 * sizeof(float);

/// Inputs and outputs, padded to whole vectors.
struct Lanes {
  explicit Lanes(std::size_t count);

  std::size_t width;
  Buffer<float> start;
  Buffer<float> c;
  Buffer<float> x;
  Buffer<float> acc;
};

using Form = void (*)(Lanes& lanes, std::size_t steps);

/// The form whose steps are a loop.
void looped(Lanes& lanes, std::size_t steps);

/// The form whose steps are written out; null for a count that was not compiled.
Form unrolled(std::size_t steps);
inline constexpr const char* kUnrolledCounts = "1 to 32, 48, 64, 128 and 256";

/// Returns the relative L2 error against double precision. Throws WrongResult if any x is off by
/// more than 1e-5 or any acc by more than 1e-4.
double verify(const Lanes& lanes, std::size_t steps);

/// The time from one step's x to the next's, which no width or unrolling can shorten.
double measure_step_latency_ns();

}  // namespace qkern::bench::scan
