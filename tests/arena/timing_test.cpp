#include <gtest/gtest.h>

#include <chrono>
#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <thread>

#include <qkern/timing.hpp>

#include "support/assertions.hpp"

namespace qkern::test {
namespace {

using std::chrono::steady_clock;

void pause() {
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
}

BenchStats stats_of(std::initializer_list<std::uint64_t> samples) {
  BenchStats stats(1000);
  for (const std::uint64_t ns : samples) stats.add_sample(ns);
  return stats;
}

TEST(Timer, ReadsRealNanoseconds) {
  Timer timer;
  const auto before = steady_clock::now();
  timer.start();
  pause();
  timer.stop();
  const std::chrono::nanoseconds outside = steady_clock::now() - before;
  EXPECT_GE(timer.elapsed_ns(), 2'000'000u);
  EXPECT_LE(timer.elapsed_ns(), static_cast<std::uint64_t>(outside.count()));
}

TEST(Timer, AdvancesOnlyWhileRunning) {
  Timer timer;
  timer.stop();
  EXPECT_EQ(timer.elapsed_ns(), 0u);

  timer.start();
  pause();
  EXPECT_GE(timer.elapsed_ns(), 2'000'000u);

  timer.stop();
  const std::uint64_t reading = timer.elapsed_ns();
  pause();
  timer.stop();
  EXPECT_EQ(timer.elapsed_ns(), reading);

  timer.reset();
  EXPECT_EQ(timer.elapsed_ns(), 0u);
}

TEST(Timer, StartDiscardsTheLastMeasurement) {
  Timer timer;
  timer.start();
  pause();
  const auto before = steady_clock::now();
  timer.start();
  timer.stop();
  const std::chrono::nanoseconds outside = steady_clock::now() - before;
  EXPECT_LE(timer.elapsed_ns(), static_cast<std::uint64_t>(outside.count()));
}

TEST(BenchStats, SummarizesItsSamples) {
  const BenchStats stats = stats_of({400, 100, 900, 200});
  EXPECT_EQ(stats.sample_count(), 4u);
  EXPECT_EQ(stats.min_ns(), 100u);
  EXPECT_EQ(stats.max_ns(), 900u);
  EXPECT_DOUBLE_EQ(stats.mean_ns(), 400.0);
  EXPECT_DOUBLE_EQ(stats.median_ns(), 300.0);
  EXPECT_DOUBLE_EQ(stats.std_dev_ns(), std::sqrt(380000.0 / 3.0));
  EXPECT_DOUBLE_EQ(stats.peak_gflops(), 10.0);
  EXPECT_DOUBLE_EQ(stats.mean_gflops(), 2.5);
}

TEST(BenchStats, PercentilesInterpolate) {
  const BenchStats stats = stats_of({50, 10, 40, 20, 30});
  EXPECT_DOUBLE_EQ(stats.percentile_ns(0), 10.0);
  EXPECT_DOUBLE_EQ(stats.percentile_ns(25), 20.0);
  EXPECT_DOUBLE_EQ(stats.percentile_ns(90), 46.0);
  EXPECT_DOUBLE_EQ(stats.percentile_ns(100), 50.0);
  EXPECT_DOUBLE_EQ(stats_of({7}).percentile_ns(99), 7.0);
  for (const double p : {-1.0, 100.5, std::nan("")}) {
    EXPECT_TRUE(is_refused([&] { stats.percentile_ns(p); }, {"percentile_ns", "0 to 100"})) << p;
  }
}

TEST(BenchStats, IsAllZeroWhenEmpty) {
  BenchStats stats = stats_of({5, 500});
  stats.clear();
  EXPECT_EQ(stats.sample_count() + stats.min_ns() + stats.max_ns(), 0u);
  for (const double statistic : {stats.mean_ns(), stats.median_ns(), stats.percentile_ns(99),
                                 stats.std_dev_ns(), stats.peak_gflops(), stats.mean_gflops()}) {
    EXPECT_EQ(statistic, 0.0);
  }
  stats.add_sample(50);
  EXPECT_EQ(stats.min_ns(), 50u);
  EXPECT_EQ(stats.max_ns(), 50u);
  EXPECT_EQ(stats.std_dev_ns(), 0.0);
}

TEST(BenchStats, KeepsASmallSpreadBesideAHugeMean) {
  const BenchStats stats = stats_of({UINT64_MAX, UINT64_MAX - 1, UINT64_MAX - 2});
  EXPECT_DOUBLE_EQ(stats.mean_ns(), 0x1p64);
  EXPECT_DOUBLE_EQ(stats.std_dev_ns(), 1.0);
}

TEST(Gflops, IsOperationsOverNanoseconds) {
  EXPECT_EQ(compute_gflops(2'000'000'000, 1'000'000), 2000.0);
  EXPECT_EQ(compute_gflops(1, 4), 0.25);
  EXPECT_EQ(compute_gflops(1, 0), 0.0);
  EXPECT_EQ(stats_of({0}).mean_gflops(), 0.0);
}

}  // namespace
}  // namespace qkern::test
