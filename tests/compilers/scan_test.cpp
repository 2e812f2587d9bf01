#include <gmock/gmock.h>

#include "groups/scan/recurrence.hpp"
#include "versus/bench_run.hpp"
#include "workloads/verify.hpp"

namespace qkern::bench::scan {
namespace {

using test::BenchRun;

TEST(Scan, OneStepByHand) {
  Lanes lanes(19);
  looped(lanes, 1);
  EXPECT_NEAR(lanes.x[0], 0.05 * 0.05 / 2 - 0.003, 1e-8);
  EXPECT_NEAR(lanes.acc[18], 0.051 * 0.051 / 2 + 0.001, 1e-8);
}

TEST(Scan, BothFormsPassAtEveryCountAndRaggedWidths) {
  int unrollable = 0;
  for (std::size_t steps = 1; steps <= 300; ++steps) {
    if (unrolled(steps) == nullptr) continue;
    ++unrollable;
    for (const Form form : {looped, unrolled(steps)}) {
      for (const std::size_t width : {1U, 7U, 130U}) {
        Lanes lanes(width);
        form(lanes, steps);
        EXPECT_LT(verify(lanes, steps), 1e-4);
      }
    }
  }
  EXPECT_EQ(unrollable, 36);
}

TEST(Scan, TheCheckCatchesAMissingStepAndAnUnwrittenLane) {
  Lanes lanes(16);
  EXPECT_THROW(verify(lanes, 32), WrongResult);
  looped(lanes, 31);
  EXPECT_THROW(verify(lanes, 32), WrongResult);
}

TEST(Scan, ReportsCodeSizesAndAFloor) {
  const BenchRun run({"--scan-width=1", "--scan-steps=64"});
  ASSERT_EQ(run.code, 0) << run.err;
  const auto& loop = run.row("scan/recurrence/loop/1x1x64").counters;
  EXPECT_GT(run.row("scan/recurrence/unrolled/1x1x64").counters.at("code_bytes"),
            loop.at("code_bytes"));
  EXPECT_GT(loop.at("floor_ns"), 0);
}

TEST(Scan, RefusesBadSizes) {
  for (const std::string flag :
       {"--scan-steps=33", "--scan-steps=0", "--scan-steps=8x", "--scan-width=0", "--scan-width=-4",
        "--scan-width=", "--scan-width=1e3", "--scan-width=99999999999999999"}) {
    const BenchRun run({flag});
    EXPECT_EQ(run.code, 2) << flag;
    EXPECT_THAT(run.err, testing::HasSubstr(flag.substr(0, flag.find('='))));
  }
}

}  // namespace
}  // namespace qkern::bench::scan
