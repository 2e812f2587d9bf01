// qkern's own threads, which a build with OpenMP has. OpenMP says how many there may be, but does
// not run them: its regions end only when every thread has arrived, which stalls a product that
// takes microseconds for a time slice whenever a core is busy, and they do not survive a fork.
#pragma once

#if defined(_OPENMP)

#include <omp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

#include "qkern/base/buffer.hpp"
#include "qkern/base/platform.hpp"
#include "qkern/base/scalar.hpp"
#include "qkern/base/thread_pool.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

inline int64_t nanoseconds_now() noexcept {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return int64_t{now.tv_sec} * 1'000'000'000 + now.tv_nsec;
}

/// The CPUs in the affinity mask, or the container's quota if that is less.
inline int usable_cpus() noexcept {
  // No guarded static: a child that was forked during its first use would wait for it for ever.
  static std::atomic<int> known_quota = -1;
  if (known_quota < 0) known_quota = container_cpu_quota();
  const int quota = known_quota;
  return quota > 0 ? std::min(omp_get_num_procs(), quota) : omp_get_num_procs();
}

/// The most threads that OpenMP would give a region here.
inline int allowed_threads(int cpus) noexcept {
  return omp_in_parallel() != 0 ? 1
                                : std::min({omp_get_max_threads(), omp_get_thread_limit(), cpus});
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
  /// Null once the thread has begun to exit, or if there is no memory.
  static Team* of_this_thread() noexcept {
    thread_local bool exiting = false;
    struct Owner {
      Team* team = nullptr;
      ~Owner() {
        exiting = true;
        if (team != nullptr && !team->is_inherited()) delete team;
      }
    };
    if (exiting) return nullptr;
    thread_local Owner owner;
    // A child has none of the threads, and one of them may have held a lock: leave it all be.
    if (owner.team == nullptr || owner.team->is_inherited()) owner.team = new (std::nothrow) Team;
    return owner.team;
  }

  /// Fewer for a while after helpers have held a call up, which means that cores are short.
  [[nodiscard]] size_t useful_threads() noexcept {
    // Counting the CPUs is a system call, which costs much of what a small product gains.
    constexpr int64_t kCountLasts = 10'000'000;
    const int64_t now = nanoseconds_now();
    if (now - counted_at_ > kCountLasts) {
      cpus_ = usable_cpus();
      counted_at_ = now;
    }
    const auto allowed = static_cast<size_t>(allowed_threads(cpus_));
    return now < crowded_until_ ? std::min(allowed, threads_when_crowded_) : allowed;
  }

  /// Calls task(0), and task(1) to task(threads - 1) on the helpers that come in time.
  void run(size_t threads, ThreadPool::Task task) noexcept {
    if (hired_ < threads - 1) hire(threads - 1);
    const int64_t start = nanoseconds_now();
    task_ = task;
    task_threads_ = threads;
    visitors_ += kOpen;
    call_ = (call_ & ~kThreadsMask) + kThreadsMask + 1 + threads;
    if (sleepers_ != 0) wake(threads);
    task(0);
    if ((visitors_ -= kOpen) == 0) return;
    const int64_t finished = nanoseconds_now();
    spin_until([this] { return visitors_ == 0; }, INT64_MAX);
    judge(threads, finished - start, nanoseconds_now() - finished);
  }

 private:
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
    dismissed_ = true;
    wake(kThreadsMask);
    while (Helper* const helper = helpers_) {
      helpers_ = helper->next;
      pthread_join(helper->thread, nullptr);
      delete helper;
    }
  }

  [[nodiscard]] bool is_inherited() const noexcept { return getpid() != process_; }

  /// If the system refuses a thread, the others take its work.
  [[gnu::cold]] void hire(size_t count) noexcept {
    // The application's signals are for its own threads; a fault must still reach its handler.
    sigset_t blocked;
    sigset_t previous;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGPROF}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_BLOCK, &blocked, &previous);
    for (; hired_ < count; ++hired_) {
      auto* const helper = new (std::nothrow) Helper{this, hired_ + 1, helpers_};
      if (helper == nullptr || pthread_create(&helper->thread, nullptr, serve, helper) != 0) {
        delete helper;
        break;
      }
      spread(helper->thread);
      helpers_ = helper;
    }
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  }

  /// OMP_PROC_BIND pins the caller to one place, which its helpers must not inherit.
  static void spread([[maybe_unused]] pthread_t thread) noexcept {
#if defined(__linux__)
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    for (int place = 0; place < omp_get_num_places(); ++place) {
      int ids[CPU_SETSIZE];
      const int count = omp_get_place_num_procs(place);
      if (count > CPU_SETSIZE) return;
      omp_get_place_proc_ids(place, ids);
      for (int i = 0; i < count; ++i) CPU_SET(static_cast<size_t>(ids[i]), &cpus);
    }
    if (CPU_COUNT(&cpus) > 0) pthread_setaffinity_np(thread, sizeof cpus, &cpus);
#endif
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
  int cpus_ = usable_cpus();
  int64_t counted_at_ = nanoseconds_now();
  int64_t crowded_until_ = 0;
  size_t threads_when_crowded_ = 1;
};

}  // namespace qkern::detail::inline QKERN_FLAGS

#endif
