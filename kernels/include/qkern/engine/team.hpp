// qkern's own threads. They are not OpenMP's, whose regions end only when every thread has arrived:
// that stalls a product that takes microseconds for a time slice whenever a core is busy. Nor do
// those survive a fork.
#pragma once

#include <pthread.h>
#include <sched.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

#include "qkern/base/buffer.hpp"
#include "qkern/base/scalar.hpp"
#include "qkern/base/system/threads.hpp"
#include "qkern/base/thread_pool.hpp"
#include "qkern/engine/thread_limits.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

inline int64_t nanoseconds_now() noexcept {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return int64_t{now.tv_sec} * 1'000'000'000 + now.tv_nsec;
}

/// Waits for `done()` until `deadline`, and lets any other thread have the core meanwhile.
template <class Done>
bool spin_until(const Done& done, int64_t deadline) noexcept {
  do {
    for (int i = 0; i < 256; ++i) {
      if (done()) return true;
#if defined(QKERN_X86_64)
      asm volatile("pause");
#elif defined(QKERN_AARCH64)
      asm volatile("yield");
#endif
    }
    sched_yield();
  } while (nanoseconds_now() < deadline);
  return false;
}

/// The helpers of one calling thread. A call is open to them while the caller works on it, and the
/// caller waits only for those that came, so its task must be able to do all the work alone, and
/// do nothing when a helper comes to the same call twice.
class Team {
 public:
  /// Null if there is no memory.
  static Team* of_this_thread() noexcept {
    Team* const team = PerThread<Team>::get();
    return team != nullptr && team->is_inherited() ? PerThread<Team>::renew() : team;
  }

  /// Fewer for a while after helpers have held a call up, which means that cores are short.
  [[nodiscard]] size_t useful_threads() noexcept {
    const int64_t now = nanoseconds_now();
    follow_caller(now);
    const size_t allowed = most_threads_by_default(cpu_count_);
    return now < crowded_until_ ? std::min(allowed, threads_when_crowded_) : allowed;
  }

  /// Calls task(0), and task(1) to task(threads - 1) on the helpers that come in time.
  void run(size_t threads, ThreadPool::Task task) noexcept {
    is_running_ = true;
    if (hired_ < threads - 1) hire(threads - 1);
    const int64_t start = nanoseconds_now();
    follow_caller(start);
    task_ = task;
    task_threads_ = threads;
    visitors_ += kOpen;
    call_ = (call_ & ~kThreadsMask) + kThreadsMask + 1 + threads;
    if (sleepers_ != 0) wake(threads);
    task(0);
    if ((visitors_ -= kOpen) != 0) {
      const int64_t finished = nanoseconds_now();
      await_visitors();
      judge(threads, finished - start, nanoseconds_now() - finished);
    }
    is_running_ = false;
  }

 private:
  friend PerThread<Team>;

  struct Helper {
    Team* team;
    size_t index;
    Helper* next;
    std::atomic<bool> asleep = false;
    pthread_cond_t woken = PTHREAD_COND_INITIALIZER;
    pthread_t thread = {};
  };

  static constexpr uint32_t kOpen = 1U << 31;
  static constexpr uint64_t kThreadsMask = 0xffff;

  Team() = default;

  ~Team() {
    while (Helper* const helper = helpers_) {
      helpers_ = helper->next;
      pthread_cond_destroy(&helper->woken);
      delete helper;
    }
    pthread_mutex_destroy(&mutex_);
  }

  /// A forked child has none of the threads, and one of them may have held a lock: leave it all be.
  [[nodiscard]] bool is_inherited() const noexcept { return getpid() != process_; }

  void release() noexcept {
    if (is_inherited()) return;
    if (is_running_) {
      // `exit` from a signal handler, which may hold the lock and will free what the helpers read.
      visitors_ &= ~kOpen;
      return await_visitors();
    }
    dismissed_ = true;
    wake(kThreadsMask);
    for (Helper* helper = helpers_; helper != nullptr; helper = helper->next) {
      let_thread_end(helper->thread);
    }
    leave();
  }

  void leave() noexcept {
    if (--members_ == 0) delete this;
  }

  void await_visitors() const noexcept {
    spin_until([this] { return visitors_ == 0; }, INT64_MAX);
  }

  /// If the system refuses a thread, the others take its work.
  [[gnu::cold]] void hire(size_t count) noexcept {
    for (; hired_ < count; ++hired_) {
      auto* const helper = new (std::nothrow) Helper{this, hired_ + 1, helpers_};
      if (helper == nullptr || !start_thread(helper->thread, serve, helper)) {
        delete helper;
        break;
      }
      ++members_;
      helpers_ = helper;
    }
    confine_helpers(cpus_for_helpers());
  }

  /// Asking for the affinity is a system call, which costs much of what a small product gains.
  void follow_caller(int64_t now) noexcept {
    constexpr int64_t kAnswerLasts = 10'000'000;
    if (now - followed_at_ < kAnswerLasts) return;
    followed_at_ = now;
    if (const CpuSet cpus = cpus_for_helpers(); cpus != cpus_) confine_helpers(cpus);
  }

  void confine_helpers(const CpuSet& cpus) noexcept {
    cpus_ = cpus;
    cpu_count_ = cpus.count();
    for (Helper* helper = helpers_; helper != nullptr; helper = helper->next) {
      cpus.confine(helper->thread);
    }
  }

  void wake(size_t threads) noexcept {
    for (Helper* helper = helpers_; helper != nullptr; helper = helper->next) {
      if (helper->index >= threads || !helper->asleep) continue;
      pthread_mutex_lock(&mutex_);
      pthread_mutex_unlock(&mutex_);
      pthread_cond_signal(&helper->woken);
    }
  }

  /// A helper that loses its core in the middle of an item costs far more than it can gain. Doing
  /// without some for many times that long keeps the loss to a few percent.
  void judge(size_t threads, int64_t worked, int64_t waited) noexcept {
    constexpr int64_t kLeastStall = 200'000;
    constexpr int64_t kLongestRest = 500'000'000;
    if (waited < 2 * worked + kLeastStall) return;
    threads_when_crowded_ = threads - divide_up(threads, 4);
    crowded_until_ = nanoseconds_now() + std::min(32 * waited, kLongestRest);
  }

  static void* serve(void* argument) noexcept {
    Helper& helper = *static_cast<Helper*>(argument);
    Team& team = *helper.team;
    for (uint64_t seen = 0; !team.dismissed_;) {
      team.await_call(helper, seen);
      seen = team.call_;
      const bool open = (team.visitors_++ & kOpen) != 0;
      if (open && helper.index < team.task_threads_) team.task_(static_cast<int>(helper.index));
      --team.visitors_;
    }
    team.leave();
    return nullptr;
  }

  void await_call(Helper& helper, uint64_t seen) noexcept {
    const auto is_called = [&] {
      const uint64_t call = call_;
      return dismissed_ || (call != seen && helper.index < (call & kThreadsMask));
    };
    if (spin_until(is_called, nanoseconds_now() + spin_nanoseconds_)) return;
    pthread_mutex_lock(&mutex_);
    helper.asleep = true;
    ++sleepers_;
    while (!is_called()) pthread_cond_wait(&helper.woken, &mutex_);
    --sleepers_;
    helper.asleep = false;
    pthread_mutex_unlock(&mutex_);
  }

  /// Long enough to bridge what an engine does between two products.
  static int64_t chosen_spin() noexcept {
    const char* policy = std::getenv("OMP_WAIT_POLICY");
    return policy != nullptr && strcasecmp(policy, "passive") == 0 ? 0 : 1'000'000;
  }

  // What a helper reads to join a call, on one cache line.
  alignas(kCacheLine) std::atomic<uint64_t> call_ = 0;  ///< a serial number, then its threads
  std::atomic<uint32_t> visitors_ = 0;                  ///< kOpen, and the helpers inside
  std::atomic<uint32_t> sleepers_ = 0;
  std::atomic<bool> dismissed_ = false;
  ThreadPool::Task task_{};
  size_t task_threads_ = 0;
  const int64_t spin_nanoseconds_ = chosen_spin();

  alignas(kCacheLine) const pid_t process_ = getpid();
  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  Helper* helpers_ = nullptr;
  size_t hired_ = 0;
  std::atomic<size_t> members_ = 1;  ///< the caller and its helpers, of which the last deletes this
  volatile bool is_running_ = false;
  CpuSet cpus_ = cpus_for_helpers();
  int cpu_count_ = cpus_.count();
  int64_t followed_at_ = nanoseconds_now();
  int64_t crowded_until_ = 0;
  size_t threads_when_crowded_ = 1;
};

}  // namespace qkern::detail::inline QKERN_FLAGS
