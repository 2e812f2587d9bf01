// The one place that hands work to threads.
#pragma once

#include <algorithm>
#include <atomic>
#include <new>

#include "qkern/base/float_mode.hpp"
#include "qkern/base/scratch.hpp"
#include "qkern/engine/thread_count.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

/// Where part `index` starts when `count` things are cut evenly into `parts`.
constexpr size_t part_start(size_t index, size_t parts, size_t count) noexcept {
  return parts == 1 ? index * count : index * count / parts;
}

/// Each thread has a run of items that is the same on every call, so that their data stays in its
/// cache. When it is done it helps others, so a late thread holds up one item and not its share.
class SharedItems {
 public:
  using Work = void (*)(const void* context, size_t item, size_t thread);

  SharedItems(size_t count, size_t threads, Work work, const void* context)
      : scratch_(threads * sizeof(Run)),
        runs_(reinterpret_cast<Run*>(scratch_.data())),
        threads_(threads),
        work_(work),
        context_(context) {
    for (size_t i = 0; i < threads; ++i) {
      new (runs_ + i) Run{part_start(i, threads, count), part_start(i + 1, threads, count)};
    }
  }

  void run(ThreadPool* pool) const {
    const ThreadPool::Task task{
        [](const void* items, int thread) noexcept {
          static_cast<const SharedItems*>(items)->take_as_caller(static_cast<size_t>(thread));
        },
        this};
    if (pool != nullptr) return pool->run(static_cast<int>(threads_), task);
    if (Team* team = Team::of_this_thread()) return team->run(threads_, task);
    task(0);
  }

 private:
  struct alignas(kCacheLine) Run {
    std::atomic<size_t> next;
    size_t end;
  };

  /// In the caller's floating-point mode, so that no result depends on which thread made it.
  void take_as_caller(size_t thread) const noexcept {
    const uint64_t own_mode = float_mode();
    if (own_mode != float_mode_) set_float_mode(float_mode_);
    take(thread);
    if (own_mode != float_mode_) set_float_mode(own_mode);
  }

  /// Thread 0 leaves nothing undone. The others look no further than a few neighbours, since with
  /// many threads the looking would take longer than the work.
  void take(size_t thread) const noexcept {
    constexpr size_t kNeighbours = 4;
    const size_t reach = thread == 0 ? threads_ : std::min(threads_, kNeighbours);
    for (size_t step = 0; step < reach; ++step) {
      Run& items = runs_[(thread + step) % threads_];
      while (items.next.load(std::memory_order_relaxed) < items.end) {
        const size_t item = items.next.fetch_add(1, std::memory_order_relaxed);
        if (item < items.end) work_(context_, item, thread);
      }
    }
  }

  ThreadScratch<Scratch::cursors> scratch_;
  Run* runs_;
  size_t threads_;
  Work work_;
  const void* context_;
  uint64_t float_mode_ = float_mode();
};

/// Calls `work(item, thread)` for each item below `count`; `thread` is below `crew.threads`.
template <class Work>
void parallel_for(size_t count, Crew crew, const Work& work) {
  const SharedItems::Work call = [](const void* context, size_t item, size_t thread) {
    (*static_cast<const Work*>(context))(item, thread);
  };
  const size_t threads = std::min(crew.threads, count);
  if (threads > 1) return SharedItems(count, threads, call, &work).run(crew.pool);
  for (size_t item = 0; item < count; ++item) call(&work, item, 0);
}

}  // namespace qkern::detail::inline QKERN_FLAGS
