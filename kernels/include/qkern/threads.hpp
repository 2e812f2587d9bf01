// How many threads a call may take, and how to lend qkern your own.
#pragma once

#include <algorithm>

#include "qkern/base/entries.hpp"
#include "qkern/base/thread_pool.hpp"

#if !defined(QKERN_COMPILED)
#include "qkern/impl/threads.hpp"
#endif

#if defined(_OPENMP)
#include <omp.h>
#endif

namespace qkern::inline QKERN_FLAGS {

/// The most threads that `Options::threads = 0` takes here: the least of OMP_NUM_THREADS, the CPUs
/// in the affinity mask and the container's CPU quota. 1 inside a parallel region.
inline int max_threads() noexcept {
  return detail::most_own_threads();
}

#if defined(_OPENMP)
/// Runs calls on the application's own OpenMP threads. Pass it in Options::pool.
class OpenMpPool final : public ThreadPool {
 public:
  [[nodiscard]] int threads() const override {
    return omp_in_parallel() != 0 ? 1 : std::min(omp_get_max_threads(), omp_get_thread_limit());
  }

  void run(int count, Task task) override {
    // The whole team, since GCC's runtime ends the threads that a smaller region leaves out.
#pragma omp parallel for schedule(static, 1)
    for (int index = 0; index < count; ++index) task(index);
  }
};
#endif

}  // namespace qkern::inline QKERN_FLAGS
