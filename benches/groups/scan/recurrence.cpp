#include "groups/scan/recurrence.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <limits>
#include <utility>
#include <xsimd/xsimd.hpp>

#include "harness/row.hpp"
#include "workloads/verify.hpp"

namespace qkern::bench::scan {
namespace {

using Batch = xsimd::batch<float>;

std::size_t padded(std::size_t width) {
  return (width + Batch::size - 1) / Batch::size * Batch::size;
}

struct Chain {
  Batch x;
  Batch c;
  Batch acc = Batch(0.0F);

  void step() {
    x = x * x * Batch(0.5F) + c;
    acc += x;
  }
};

// Both forms are flattened, so that a form's symbol spans all of its code.
template <class Steps>
void for_each_vector(Lanes& lanes, Steps take_steps) {
  const float* start = lanes.start.data();
  const float* c = lanes.c.data();
  float* x = lanes.x.data();
  float* acc = lanes.acc.data();
#pragma GCC unroll 1
  for (std::size_t i = 0, width = lanes.width; i < width; i += Batch::size) {
    Chain chain{Batch::load_aligned(start + i), Batch::load_aligned(c + i)};
    take_steps(chain);
    chain.x.store_aligned(x + i);
    chain.acc.store_aligned(acc + i);
  }
}

template <std::size_t kSteps>
[[gnu::flatten]] void written_out(Lanes& lanes, std::size_t /*steps*/) {
  for_each_vector(lanes, [](Chain& chain) {
#pragma GCC unroll 256
    for (std::size_t step = 0; step < kSteps; ++step) chain.step();
  });
}

template <std::size_t... kSteps>
Form choose(std::size_t steps) {
  Form form = nullptr;
  ((form = steps == kSteps ? written_out<kSteps> : form), ...);
  return form;
}

}  // namespace

Lanes::Lanes(std::size_t count)
    : width(count),
      start(padded(count)),
      c(padded(count)),
      x(padded(count), std::numeric_limits<float>::quiet_NaN()),
      acc(x) {
  for (std::size_t i = 0; i < width; ++i) {
    start[i] = 0.05F + static_cast<float>(i % 17) * 0.001F;
    c[i] = (static_cast<float>(i % 7) - 3) * 0.001F;
  }
}

[[gnu::flatten]] void looped(Lanes& lanes, std::size_t steps) {
  for_each_vector(lanes, [steps](Chain& chain) {
#pragma GCC unroll 1
    for (std::size_t step = 0; step < steps; ++step) chain.step();
  });
}

Form unrolled(std::size_t steps) {
  return [steps]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
    return choose<(kIndex + 1)..., 48, 64, 128, 256>(steps);
  }
  (std::make_index_sequence<32>{});
}

double verify(const Lanes& lanes, std::size_t steps) {
  double difference = 0;
  double size = 0;
  for (std::size_t i = 0; i < lanes.width; ++i) {
    double x = lanes.start[i];
    double acc = 0;
    for (std::size_t step = 0; step < steps; ++step) {
      x = x * x / 2 + lanes.c[i];
      acc += x;
    }
    if (!(std::abs(lanes.x[i] - x) <= 1e-5 && std::abs(lanes.acc[i] - acc) <= 1e-4)) {
      throw WrongResult(fmt::format("lane {} has x = {} and acc = {}, expected {} and {}", i,
                                    lanes.x[i], lanes.acc[i], x, acc));
    }
    difference += std::pow(lanes.x[i] - x, 2) + std::pow(lanes.acc[i] - acc, 2);
    size += x * x + acc * acc;
  }
  return std::sqrt(difference / size);
}

double measure_step_latency_ns() {
  constexpr int kSteps = 20'000;
  const volatile float seed = 0.003F;  // Unknown to the compiler, and never subnormal.
  Seconds best = Seconds::max();
  for (int attempt = 0; attempt < 10; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    Chain chain{Batch(seed), Batch(seed)};
    for (int step = 0; step < kSteps; ++step) chain.step();
    benchmark::DoNotOptimize(chain.x);
    best = std::min<Seconds>(best, std::chrono::steady_clock::now() - start);
  }
  return best.count() * 1e9 / kSteps;
}

}  // namespace qkern::bench::scan
