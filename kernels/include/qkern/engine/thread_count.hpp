// How many threads a call takes.
#pragma once

#include <algorithm>

#include "qkern/base/options.hpp"

#include "qkern/engine/team.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

/// The threads of one call.
struct Crew {
  size_t threads;
  ThreadPool* pool;  ///< null: the calling thread's own team
};

/// For a job that could keep `shares` threads busy long enough to repay handing it out.
inline Crew crew_for(const Options& options, size_t shares) {
  constexpr size_t kMostThreads = 1024;  // beyond any gain, and short of exhausting the process
  const size_t wanted = std::clamp<size_t>(
      options.threads > 0 ? static_cast<size_t>(options.threads) : shares, 1, kMostThreads);
  if (wanted == 1) return {1, nullptr};
  if (options.pool != nullptr) {
    return {std::min(wanted, static_cast<size_t>(options.pool->threads())), options.pool};
  }
  if (options.threads > 0) return {std::min(wanted, most_threads_on_request()), nullptr};
  if (Team* team = Team::of_this_thread()) {
    return {std::min(wanted, team->useful_threads()), nullptr};
  }
  return {1, nullptr};
}

}  // namespace qkern::detail::inline QKERN_FLAGS
