#pragma once

#include <cstdlib>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace qkern::bench {

/// Gives the heap's free pages back to the system. glibc keeps freed blocks of up to 32 MiB, and
/// those aligned on huge pages are rarely reused, so a run of large rows would pile them up.
inline void return_free_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace qkern::bench
