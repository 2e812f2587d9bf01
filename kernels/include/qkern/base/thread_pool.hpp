// How a caller lends qkern its own threads.
#pragma once

#include "qkern/base/config.hpp"

namespace qkern {

/// Pass one in Options::pool, and qkern starts no thread.
class ThreadPool {
 public:
  /// One thread's part of a call. It never throws, and never waits for another part.
  struct Task {
    void (*function)(const void* context, int index) noexcept;
    const void* context;

    QKERN_MEMBER void operator()(int index) const noexcept { function(context, index); }
  };

  QKERN_MEMBER ThreadPool() = default;
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  QKERN_MEMBER virtual ~ThreadPool() = default;

  /// How many tasks can run at once, with the calling thread if that takes one.
  [[nodiscard]] virtual int threads() const = 0;

  /// Calls task(0) to task(count - 1), on any threads and in any order, and returns when all have.
  /// `count` is at most threads(). An index reads the same weights on every call, so it is faster
  /// to give it the same thread.
  virtual void run(int count, Task task) = 0;
};

}  // namespace qkern
