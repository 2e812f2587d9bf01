// How a patch's weights are cut into strips, which is also the order in which memory is read.
#pragma once

#include <algorithm>

#include "qkern/base/cpu.hpp"
#include "qkern/base/kernel.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

struct StripShape {
  size_t columns;
  size_t depth;  ///< of all but the last
};

/// As even as whole blocks allow: a short strip would prefetch only part of a long one after it.
template <class Input>
size_t even_strip_depth(const Kernel<Input>& kernel, size_t depth, size_t most) noexcept {
  if (depth <= most) return most;
  const size_t block = depth % kDeepestBlock == 0 ? kDeepestBlock : kGroupDepth;
  const size_t even = divide_up(depth, divide_up(depth, most));
  return std::min(most, round_up(even, std::max(kernel.piece_depth, block)));
}

/// For a product of `rows` rows and `depth`, in whole groups.
template <class Input>
StripShape strip_shape(const Kernel<Input>& kernel, size_t rows, size_t depth,
                       CpuFeatures cpu) noexcept {
  constexpr size_t kMostRowsThatWaitOnMemory = 2;
  if (cpu.favours_one_stream && kernel.narrows && rows <= kMostRowsThatWaitOnMemory) {
    return {kPanelRows, even_strip_depth(kernel, depth, 2 * kernel.depth)};
  }
  return {kernel.columns, even_strip_depth(kernel, depth, kernel.depth)};
}

}  // namespace qkern::detail::inline QKERN_FLAGS
