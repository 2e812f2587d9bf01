// How the gpu/ rows are timed, and set beside the vendor's.
#include <gmock/gmock.h>

#include "fixture.hpp"
#include "groups/gpu/device_timing.hpp"

namespace qkern::bench {
namespace {

class GpuTiming : public test::GpuTest {
 protected:
  // Each call adds 1 to the next of `period` counters on the device.
  DeviceWork counting(std::size_t period) {
    const std::vector one{1.0F};
    const auto weights = std::make_shared<gpu::Weights>(Weights::from_f32(Format::f32, one, 1, 1));
    const auto input = std::make_shared<gpu::DeviceBuffer<float>>(one);
    counters_ = gpu::DeviceBuffer(std::vector<float>(period));
    return {.queue =
                [=, this] {
                  gpu::matmul(*weights, *input, 1, counters_.span().subspan(calls_++ % period, 1),
                              {.accumulate = true}, Activations::f32, on_row_stream());
                },
            .period = period};
  }

  void reset() {
    gpu::upload(std::vector<float>(counters_.size()), counters_.span(), on_row_stream());
    calls_ = 0;
  }

  gpu::DeviceBuffer<float> counters_;
  std::size_t calls_ = 0;
};

TEST_F(GpuTiming, ReplaysWholePeriodsWithoutTheHost) {
  const Replay replay(counting(3), true);
  reset();
  EXPECT_GT(replay.time(2).count(), 0);
  EXPECT_EQ(calls_, 0U);
  EXPECT_EQ(gpu::last_kernel_name(), "panel_gemv<f32>");
  EXPECT_THAT(counters_.to_host(), testing::Each(static_cast<float>(2 * replay.iterations()) / 3));
}

TEST_F(GpuTiming, EmptiesTheCachesWhereTheCopiesCannot) {
  const Replay replay(counting(device_copies(64, Cache::cold)), true);
  reset();
  EXPECT_GT(replay.time(2).count(), 0);
  EXPECT_EQ(gpu::last_kernel_name(), "read_all");
  EXPECT_THAT(counters_.to_host(), testing::Each(2)) << "no copy may be read twice in a round";
}

TEST_F(GpuTiming, WarmsUpOnce) {
  const Workload workload = timed({.prepare = [this] { return counting(1); }});
  reset();
  if (workload.settle) workload.settle();
  EXPECT_LE(counters_.to_host(on_row_stream())[0], 1);
}

TEST(GpuVendorTable, PairsRowsOfOneCacheAndShape) {
  const auto row = [](const std::string& name, double time, const Counters& counters = {}) {
    return Result{.name = name, .samples_ns = {time}, .median_ns = time, .counters = counters};
  };
  const Result results[] = {row("gpu/formats/q4_0_a8/cold/1x8x32", 2000, {{"roofline", 0.8}}),
                            row("gpu/formats/q4_0_a8/cold/2x8x32", 2000),
                            row("gpu/vendor/int8/hot/1x8x32", 1000),
                            row("gpu/vendor/f16/cold/1x8x32", 7000)};
  std::ostringstream out;
  summarize_against_vendor(results, out);
  EXPECT_THAT(out.str(),
              testing::MatchesRegex("\nSpeed[^\n]*\nq4_0_a8/cold/1x8x32 +2.0 +80% +3.50x +-\n"));
}

}  // namespace
}  // namespace qkern::bench
