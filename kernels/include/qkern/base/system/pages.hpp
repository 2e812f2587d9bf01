// Huge pages, where the system lets a process ask for them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "qkern/base/config.hpp"

#if defined(__linux__)
#include <sys/mman.h>
#endif

namespace qkern::detail::inline QKERN_FLAGS {

inline constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;

/// Asks for huge pages under the whole ones that the block covers. Only a hint.
inline void advise_huge_pages([[maybe_unused]] void* block,
                              [[maybe_unused]] std::size_t bytes) noexcept {
#if defined(__linux__) && defined(MADV_HUGEPAGE)
  const std::size_t skip = -reinterpret_cast<std::uintptr_t>(block) % kHugePageBytes;
  if (bytes >= skip + kHugePageBytes) {
    madvise(static_cast<char*>(block) + skip, (bytes - skip) / kHugePageBytes * kHugePageBytes,
            MADV_HUGEPAGE);
  }
#endif
}

}  // namespace qkern::detail::inline QKERN_FLAGS
