// Only speed shows how weights were cut into strips, so the choice is checked here.
#include <utility>

#include <gtest/gtest.h>
#include <qkern/engine/strip_shape.hpp>

namespace qkern::test {
namespace {

using ColumnsAndDepth = std::pair<size_t, size_t>;

ColumnsAndDepth strip_of(size_t rows, size_t depth, detail::CpuFeatures cpu = {},
                         bool narrows = true) {
  detail::Kernel<float> kernel{};
  kernel.narrows = narrows;
  kernel.columns = 64;
  kernel.depth = 512;
  kernel.piece_depth = 32;
  const detail::StripShape strip = detail::strip_shape(kernel, rows, depth, cpu);
  return {strip.columns, strip.depth};
}

TEST(StripShape, DepthIsSharedEvenlyInWholeBlocks) {
  EXPECT_EQ(strip_of(1, 576), ColumnsAndDepth(64, 288));
  EXPECT_EQ(strip_of(1, 1120), ColumnsAndDepth(64, 384));
  EXPECT_EQ(strip_of(1, 768), ColumnsAndDepth(64, 512));  // may hold blocks of 256
  EXPECT_EQ(strip_of(1, 4096), ColumnsAndDepth(64, 512));
}

TEST(StripShape, OneStreamIsForOneOrTwoRowsOnACpuThatFavoursIt) {
  const detail::CpuFeatures cpu{.favours_one_stream = true};
  EXPECT_EQ(strip_of(1, 4096, cpu), ColumnsAndDepth(16, 1024));
  EXPECT_EQ(strip_of(2, 4096, cpu), ColumnsAndDepth(16, 1024));
  EXPECT_EQ(strip_of(3, 4096, cpu), ColumnsAndDepth(64, 512));
  EXPECT_EQ(strip_of(1, 4096, cpu, false), ColumnsAndDepth(64, 512));
}

}  // namespace
}  // namespace qkern::test
