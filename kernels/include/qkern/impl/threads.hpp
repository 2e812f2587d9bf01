// The threads that the library's own flags allow, which need not be its caller's.
#pragma once

#include "qkern/base/entries.hpp"
#include "qkern/engine/thread_count.hpp"

namespace qkern::detail::inline QKERN_ENTRIES {

QKERN_LINKAGE int most_own_threads() noexcept {
  return available_threads();
}

}  // namespace qkern::detail::inline QKERN_ENTRIES
