// Starting and ending threads, and keeping something for each, without disturbing the application.
#pragma once

#include <pthread.h>
#include <signal.h>

#include <initializer_list>
#include <new>

#include "qkern/base/config.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

#if defined(_WIN32)

inline bool start_thread(pthread_t& thread, void* (*function)(void*), void* argument) noexcept {
  return pthread_create(&thread, nullptr, function, argument) == 0;
}

/// A thread that is ending holds the loader's lock, so it cannot wait for another to end.
inline void let_thread_end(pthread_t thread) noexcept {
  pthread_detach(thread);
}

/// Here they run after the keys' destructors, or at exit when all other threads have been killed.
inline constexpr bool kTrustsThreadLocalDestructors = false;

#else

/// The application's signals are for its own threads, but a fault must still reach its handler.
inline bool start_thread(pthread_t& thread, void* (*function)(void*), void* argument) noexcept {
  sigset_t blocked;
  sigset_t previous;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGPROF}) sigdelset(&blocked, fault);
  pthread_sigmask(SIG_BLOCK, &blocked, &previous);
  const bool started = pthread_create(&thread, nullptr, function, argument) == 0;
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  return started;
}

inline void let_thread_end(pthread_t thread) noexcept {
  pthread_join(thread, nullptr);
}

inline constexpr bool kTrustsThreadLocalDestructors = true;

#endif

/// One `State` for each thread that asks. `State::release` is called when that thread ends or calls
/// `exit`, which a signal handler may do while the state is in use.
///
/// It lives under a key, whose destructor also runs for a `main` that ends with `pthread_exit`, and
/// for a first call from another key's destructor. A thread_local's does neither. But that one runs
/// in `exit`, before static objects go, and keeps a shared library loaded until then.
template <class State>
class PerThread {
 public:
  /// Null if the system has no memory or no key to spare.
  static State* get() noexcept {
    pthread_once(&once_, [] { has_key_ = pthread_key_create(&key_, release) == 0; });
    if (!has_key_) return nullptr;
    void* const state = pthread_getspecific(key_);
    return state != nullptr ? static_cast<State*>(state) : renew();
  }

  /// After `get`. Forgets the present state, without releasing it.
  [[gnu::cold]] static State* renew() noexcept {
    if constexpr (kTrustsThreadLocalDestructors) {
      [[maybe_unused]] thread_local const Releaser releaser;
    }
    auto* const state = new (std::nothrow) State;
    if (pthread_setspecific(key_, state) == 0) return state;
    release(state);
    return nullptr;
  }

 private:
  struct Releaser {
    ~Releaser() {
      void* const state = pthread_getspecific(key_);
      pthread_setspecific(key_, nullptr);
      release(state);
    }
  };

  static void release(void* state) noexcept {
    if (state != nullptr) static_cast<State*>(state)->release();
  }

  static inline pthread_once_t once_ = PTHREAD_ONCE_INIT;
  static inline pthread_key_t key_{};
  static inline bool has_key_ = false;
};

}  // namespace qkern::detail::inline QKERN_FLAGS
