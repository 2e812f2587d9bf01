// How many threads qkern may start, and on which CPUs. A build with OpenMP keeps to its settings.
#pragma once

#include <algorithm>
#include <atomic>
#include <climits>
#include <cstdlib>
#include <utility>

#include "qkern/base/system/cpus.hpp"

#if defined(_OPENMP)
#include <omp.h>
#endif

namespace qkern::detail::inline QKERN_FLAGS {

/// What `find` first gave, where 0 or less means no limit. No guarded static: a child that was
/// forked during its first use would wait for it for ever.
template <class Find>
size_t remembered_limit(Find find) noexcept {
  static std::atomic<int> known = 0;
  if (known == 0) {
    const int found = find();
    known = found > 0 ? found : INT_MAX;
  }
  return static_cast<size_t>(known);
}

#if defined(_OPENMP)

/// LLVM's runtime unpins a thread when it first hears from it.
inline void meet_openmp() noexcept {
  thread_local bool has_met = false;
  if (std::exchange(has_met, true)) return;
  const CpuSet own = CpuSet::of_this_thread();
  omp_get_max_threads();
  if (omp_get_proc_bind() == omp_proc_bind_false && CpuSet::of_this_thread() != own) {
    own.confine(pthread_self());
  }
}

/// The caller's, unless OMP_PROC_BIND has pinned it to one of several places.
inline CpuSet cpus_for_helpers() noexcept {
  meet_openmp();
  CpuSet cpus;
  const int places = omp_get_proc_bind() == omp_proc_bind_false ? 0 : omp_get_num_places();
  for (int place = 0; place < places; ++place) {
    constexpr int kLargestPlace = 1024;
    int ids[kLargestPlace];
    const int count = omp_get_place_num_procs(place);
    if (count > kLargestPlace) continue;
    omp_get_place_proc_ids(place, ids);
    for (int i = 0; i < count; ++i) cpus.add(ids[i]);
  }
  return cpus.count() > 0 ? cpus : CpuSet::of_this_thread();
}

/// As many as OpenMP would give a region that asked for them.
inline size_t most_threads_on_request() noexcept {
  meet_openmp();
  if (omp_get_active_level() >= omp_get_max_active_levels()) return 1;
  return static_cast<size_t>(omp_get_thread_limit());
}

inline size_t preferred_threads() noexcept {
  meet_openmp();
  if (omp_in_parallel() != 0) return 1;
  return static_cast<size_t>(std::min(omp_get_max_threads(), omp_get_thread_limit()));
}

#else

inline CpuSet cpus_for_helpers() noexcept {
  return CpuSet::of_this_thread();
}

inline size_t most_threads_on_request() noexcept {
  return INT_MAX;
}

/// People limit every numerical library with this variable, OpenMP or not.
inline size_t preferred_threads() noexcept {
  return remembered_limit([] {
    const char* const text = std::getenv("OMP_NUM_THREADS");
    return text == nullptr ? 0 : static_cast<int>(std::clamp<long>(std::atol(text), 0, INT_MAX));
  });
}

#endif

/// The most that a call takes when it is left to choose, with `cpus` to run on.
inline size_t most_threads_by_default(int cpus) noexcept {
  return std::min({preferred_threads(), static_cast<size_t>(std::max(cpus, 1)),
                   remembered_limit([] { return container_cpu_quota(); })});
}

}  // namespace qkern::detail::inline QKERN_FLAGS
