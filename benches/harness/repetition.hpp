// Reads Google Benchmark's record of one repetition, from release 1.7 or a later one.
#pragma once

#include <benchmark/benchmark.h>

#include <optional>
#include <string>

namespace qkern::bench {

using Run = benchmark::BenchmarkReporter::Run;

template <class R>
concept CanBeSkipped = requires(R run) {
  run.skip_message;
};

/// The release that added skipped rows also gave --benchmark_min_time its "s" and "x" suffixes.
inline constexpr bool kMinTimeHasSuffix = CanBeSkipped<Run>;

template <class R>
std::optional<std::string> failure_of(const R& run) {
  if constexpr (CanBeSkipped<R>) {
    if (run.skipped == decltype(run.skipped)::SkippedWithError) return run.skip_message;
  } else {
    if (run.error_occurred) return run.error_message;
  }
  return std::nullopt;
}

/// False for a repetition that failed, that its benchmark chose to skip, or that never looped.
template <class R>
bool was_timed(const R& run) {
  if (run.iterations == 0) return false;
  if constexpr (CanBeSkipped<R>) {
    return run.skipped == decltype(run.skipped)::NotSkipped;
  } else {
    return !run.error_occurred;
  }
}

// Nanoseconds an iteration, whatever the report's unit.
inline double real_ns(const Run& run) {
  return run.GetAdjustedRealTime() * 1e9 / benchmark::GetTimeUnitMultiplier(run.time_unit);
}

inline double cpu_ns(const Run& run) {
  return run.GetAdjustedCPUTime() * 1e9 / benchmark::GetTimeUnitMultiplier(run.time_unit);
}

/// The time that the row's rates are computed from.
inline double clock_ns(const Run& run) {
  return run.run_name.time_type.empty() ? cpu_ns(run) : real_ns(run);
}

}  // namespace qkern::bench
