// Under -fno-exceptions an error prints its message and aborts.
#include <gtest/gtest.h>

#include <csignal>
#include <vector>

#include <qkern/arena.hpp>
#include <qkern/timing.hpp>

#include "kernels/library.hpp"

namespace qkern::test {
namespace {

TEST(NoExceptionsDeathTest, ErrorsPrintTheirMessageAndAbort) {
  const testing::KilledBySignal aborted(SIGABRT);
  std::vector<float> x(8), gamma(7);
  EXPECT_EXIT(library::rms_norm(x, gamma, 1e-5f, x), aborted, "rms_norm.*7");
  EXPECT_EXIT(AnyWeights::from_f32(WeightClass::int4, x, 3, 3), aborted, "from_f32.*9");
  EXPECT_EXIT(BenchStats(1).percentile_ns(101), aborted, "percentile_ns.*101");
  EXPECT_EXIT(static_cast<void>(WeightArena(64).resource()->allocate(65)), aborted,
              "65 bytes requested, 64 remain");
}

}  // namespace
}  // namespace qkern::test
