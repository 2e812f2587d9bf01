// The threads that the library's own flags allow, which need not be its caller's.
#pragma once

#include "qkern/base/entries.hpp"
#include "qkern/engine/thread_limits.hpp"

namespace qkern::detail::inline QKERN_ENTRIES {

// NOLINTBEGIN(misc-definitions-in-headers): inline, or included by one file
QKERN_LINKAGE int most_own_threads() noexcept {
  return static_cast<int>(most_threads_by_default(cpus_for_helpers().count()));
}
// NOLINTEND(misc-definitions-in-headers)

}  // namespace qkern::detail::inline QKERN_ENTRIES
