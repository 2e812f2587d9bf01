// The threads that the library's own flags allow, which need not be its caller's.
#pragma once

#include "qkern/base/entries.hpp"
#include "qkern/engine/team.hpp"

namespace qkern::detail::inline QKERN_ENTRIES {

// NOLINTBEGIN(misc-definitions-in-headers): inline, or included by one file
QKERN_LINKAGE int most_own_threads() noexcept {
#if defined(_OPENMP)
  return allowed_threads(usable_cpus());
#else
  return 1;
#endif
}
// NOLINTEND(misc-definitions-in-headers)

}  // namespace qkern::detail::inline QKERN_ENTRIES
