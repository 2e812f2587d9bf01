// Only speed shows how weights were cut into strips, so the choice is checked here.
#include <utility>

#include <gtest/gtest.h>
#include <qkern/engine/strip_shape.hpp>

namespace qkern::test {
namespace {

using ColumnsAndDepth = std::pair<size_t, size_t>;

ColumnsAndDepth strip_of(size_t depth, ReadOrder order = ReadOrder::automatic,
                         size_t piece_depth = 32, size_t kernel_depth = 512) {
  detail::KernelTiles kernel{};
  kernel.columns = 64;
  kernel.depth = kernel_depth;
  kernel.piece_depth = piece_depth;
  const detail::StripShape strip = detail::strip_shape(kernel, depth, order);
  return {strip.columns, strip.depth};
}

TEST(StripShape, DepthIsSharedEvenlyInWholeBlocks) {
  EXPECT_EQ(strip_of(576), ColumnsAndDepth(64, 288));
  EXPECT_EQ(strip_of(1120), ColumnsAndDepth(64, 384));
  EXPECT_EQ(strip_of(768), ColumnsAndDepth(64, 512));  // may hold blocks of 256
  EXPECT_EQ(strip_of(4096), ColumnsAndDepth(64, 512));
}

TEST(StripShape, OneStreamIsOnePanelInShortStrips) {
  EXPECT_EQ(strip_of(4096, ReadOrder::four_streams, 32, 2048), ColumnsAndDepth(64, 2048));
  EXPECT_EQ(strip_of(4096, ReadOrder::one_stream, 32, 2048), ColumnsAndDepth(16, 512));
  EXPECT_EQ(strip_of(4096, ReadOrder::one_bare_stream), ColumnsAndDepth(16, 512));
  // An exact tile takes one piece a call.
  EXPECT_EQ(strip_of(4096, ReadOrder::one_stream, 256, 256), ColumnsAndDepth(16, 256));
  EXPECT_EQ(strip_of(4096, ReadOrder::one_stream, 1024, 1024), ColumnsAndDepth(16, 1024));
}

}  // namespace
}  // namespace qkern::test
