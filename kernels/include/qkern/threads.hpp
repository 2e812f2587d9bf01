// How many threads a call may take, and how to lend qkern your own.
#pragma once

#include "qkern/base/entries.hpp"
#include "qkern/base/thread_pool.hpp"

#if !defined(QKERN_COMPILED)
#include "qkern/impl/threads.hpp"
#endif

namespace qkern::inline QKERN_FLAGS {

/// The most threads that `Options::threads = 0` takes here: the least of OMP_NUM_THREADS, the CPUs
/// in the affinity mask and the container's CPU quota. 1 inside a parallel region or without
/// OpenMP.
inline int max_threads() noexcept {
  return detail::most_own_threads();
}

}  // namespace qkern::inline QKERN_FLAGS
