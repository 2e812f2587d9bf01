// Saved runs are compared through this workload's time. If the work ever has to change, record it
// under a new counter name.
#include "harness/reference_workload.hpp"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <numeric>

namespace qkern::bench {
namespace {

// Larger than the first-level cache and smaller than the second, like most rows' data.
using ReferenceData = std::array<std::uint64_t, 8192>;

// Four independent chains keep the core's ports as busy as a kernel does, so that a neighbour on
// the same core slows both. The empty asm stops compilers from vectorizing or merging them.
[[gnu::noinline, gnu::aligned(64)]] std::uint64_t mix(const ReferenceData& data) {
  std::uint64_t a = 1, b = 2, c = 3, d = 4;
  for (int pass = 0; pass < 64; ++pass) {
    for (std::size_t i = 0; i < data.size(); i += 4) {
      a += data[i] * 0x9e3779b97f4a7c15U;
      b += data[i + 1] ^ (a >> 7);
      c += data[i + 2] ^ (b >> 11);
      d += data[i + 3] ^ (c >> 13);
      asm volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d));
    }
  }
  return a ^ b ^ c ^ d;
}

}  // namespace

double time_reference_workload_ns() {
  alignas(64) ReferenceData data;
  std::iota(data.begin(), data.end(), std::uint64_t{1});

  std::array<double, 11> times{};
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    benchmark::DoNotOptimize(mix(data));
    const auto elapsed = std::chrono::steady_clock::now() - start;
    time = std::chrono::duration<double, std::nano>(elapsed).count();
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

}  // namespace qkern::bench
