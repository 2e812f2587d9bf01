// The one place that starts threads.
#pragma once

#include <algorithm>
#include <atomic>

#include "qkern/detail/scalar.hpp"
#include "qkern/threads.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

/// The threads for a job that could keep `shares` of them busy long enough to repay waking them.
inline size_t threads_for([[maybe_unused]] int requested, [[maybe_unused]] size_t shares) noexcept {
#if defined(_OPENMP)
  constexpr size_t kMostThreads = 1024;  // beyond any gain, and short of exhausting the process
  if (requested > 0) return std::min(static_cast<size_t>(requested), kMostThreads);
  if (shares > 1) return std::min(shares, static_cast<size_t>(max_threads()));
#endif
  return 1;
}

/// Calls `work(item, thread)` for each item below `count`; `thread` is below `threads`. Items are
/// taken as threads come free, so a descheduled thread holds up one item and not a fixed share.
template <class Work>
void parallel_for(size_t count, [[maybe_unused]] size_t threads, const Work& work) {
#if defined(_OPENMP)
  if (threads > 1 && count > 1) {
    const auto team = static_cast<int>(threads);
    std::atomic<size_t> next{0};
#pragma omp parallel num_threads(team)
    {
      const auto thread = static_cast<size_t>(omp_get_thread_num());
      for (size_t item = next++; item < count; item = next++) work(item, thread);
    }
    return;
  }
#endif
  for (size_t item = 0; item < count; ++item) work(item, size_t{0});
}

}  // namespace qkern::detail::inline QKERN_FLAGS
