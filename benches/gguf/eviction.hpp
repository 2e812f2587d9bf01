#pragma once

#include <cstddef>
#include <span>

namespace qkern::bench {

/// Removes a block from every core's caches. That makes weights cold without a second copy of them.
void evict_from_caches(std::span<const std::byte> block);

}  // namespace qkern::bench
