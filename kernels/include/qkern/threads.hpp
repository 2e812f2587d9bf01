// How many threads a call may take.
#pragma once

#include <algorithm>

#include "qkern/detail/config.hpp"
#include "qkern/detail/platform.hpp"

#if defined(_OPENMP)
#include <omp.h>
#endif

namespace qkern::inline QKERN_FLAGS {

/// The most threads that `Options::threads = 0` takes here: the least of OMP_NUM_THREADS, the CPUs
/// in the affinity mask and the container's CPU quota. 1 inside a parallel region or without
/// OpenMP.
inline int max_threads() noexcept {
#if defined(_OPENMP)
  if (omp_in_parallel() != 0) return 1;
  static const int quota = detail::container_cpu_quota();
  const int cpus = std::min(omp_get_max_threads(), omp_get_num_procs());
  return quota > 0 ? std::min(cpus, quota) : cpus;
#else
  return 1;
#endif
}

}  // namespace qkern::inline QKERN_FLAGS
