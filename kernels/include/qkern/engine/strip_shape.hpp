// How a patch's weights are cut into strips, which is also the order in which memory is read.
#pragma once

#include <algorithm>

#include "qkern/base/kernel.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

struct StripShape {
  size_t columns;
  size_t depth;  ///< of all but the last
};

/// As even as whole blocks allow: a short strip would prefetch only part of a long one after it.
inline size_t even_strip_depth(const KernelTiles& kernel, size_t depth, size_t most) noexcept {
  if (depth <= most) return most;
  const size_t block = depth % kDeepestBlock == 0 ? kDeepestBlock : kernel.block_depth;
  const size_t even = divide_up(depth, divide_up(depth, most));
  return std::min(most, round_up(even, std::max(kernel.piece_depth, block)));
}

/// Whether a product of this many rows can be read in any ReadOrder.
inline bool has_read_orders(const KernelTiles& kernel, size_t rows) noexcept {
  constexpr size_t kMostRowsThatWaitOnMemory = 2;
  return kernel.narrows && rows <= kMostRowsThatWaitOnMemory;
}

/// `depth` is in whole groups.
inline StripShape strip_shape(const KernelTiles& kernel, size_t depth, ReadOrder order) noexcept {
  // A tile prefetches the next strip, and along one stream that is best a few KiB ahead.
  constexpr size_t kStreamDepth = 512;
  if (order == ReadOrder::one_stream || order == ReadOrder::one_bare_stream) {
    const size_t most = kernel.piece_depth > kGroupDepth ? kernel.piece_depth : kStreamDepth;
    return {kPanelRows, even_strip_depth(kernel, depth, most)};
  }
  return {kernel.columns, even_strip_depth(kernel, depth, kernel.depth)};
}

}  // namespace qkern::detail::inline QKERN_FLAGS
