#include "race/crash_guard.hpp"

#include <pthread.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace qkern::bench::versus {
namespace {

// Whichever thread takes this first, a faulting one or the caller on its return, decides the call.
std::atomic<const std::string*> guarded_call = nullptr;
std::atomic<bool> inside_call = false;
std::atomic<int> caught_signal = 0;
pthread_t guarded_thread;
sigjmp_buf way_out;
std::array<struct sigaction, NSIG> earlier_actions;

[[noreturn]] void sleep_forever() {
  while (true) pause();
}

void leave_call(int /*signal*/) {
  siglongjmp(way_out, 1);
}

void on_fault(int signal) {
  const bool is_caller = pthread_equal(pthread_self(), guarded_thread) != 0;
  if (guarded_call.exchange(nullptr) != nullptr) {
    caught_signal = signal;
    if (is_caller) leave_call(signal);
    pthread_kill(guarded_thread, SIGRTMIN);
    sleep_forever();
  }
  // The threads of one kernel tend to crash together.
  if (inside_call || (!is_caller && caught_signal != 0)) sleep_forever();
  sigaction(signal, &earlier_actions[static_cast<std::size_t>(signal)], nullptr);
  raise(signal);
}

// By now exit() has destroyed what saving the run would need.
void on_exit_in_call() {
  if (const std::string* what = guarded_call) {
    std::fprintf(stderr, "%s called exit(), which ends the run\n", what->c_str());
    std::_Exit(1);
  }
}

bool install_handlers() {
  guarded_thread = pthread_self();
  // A stack of its own lets the handler run after a stack overflow. A sanitizer has set one up.
  static std::array<char, std::size_t{1} << 18> spare_stack;
  stack_t stack{};
  sigaltstack(nullptr, &stack);
  if ((stack.ss_flags & SS_DISABLE) != 0) {
    stack = {.ss_sp = spare_stack.data(), .ss_flags = 0, .ss_size = spare_stack.size()};
    sigaltstack(&stack, nullptr);
  }
  struct sigaction action {};
  action.sa_flags = SA_ONSTACK | SA_NODEFER;  // No mask to restore, so a call needs no system call.
  action.sa_handler = leave_call;
  sigaction(SIGRTMIN, &action, nullptr);
  action.sa_handler = on_fault;
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP}) {
    sigaction(signal, &action, &earlier_actions[static_cast<std::size_t>(signal)]);
  }
  return std::atexit(on_exit_in_call) == 0;
}

}  // namespace

void call_guarded(const std::string& what, void (*body)(void*), void* context) {
  [[maybe_unused]] static const bool kInstalled = install_handlers();
  if (sigsetjmp(way_out, 0) != 0) {
    inside_call = false;
    throw Crash(what + " crashed: " + strsignal(caught_signal));
  }
  const auto disarm = [] {
    if (guarded_call.exchange(nullptr) == nullptr) sleep_forever();  // until the other's signal
    inside_call.store(false, std::memory_order_relaxed);
  };
  inside_call.store(true, std::memory_order_relaxed);
  guarded_call.store(&what, std::memory_order_release);
  try {
    body(context);
  } catch (const std::exception& error) {
    disarm();
    throw std::runtime_error(what + " threw: " + error.what());
  } catch (...) {
    disarm();
    throw std::runtime_error(what + " threw an exception");
  }
  disarm();
}

}  // namespace qkern::bench::versus
