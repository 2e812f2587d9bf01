// Lets a run outlive a crash in someone else's code, for long enough to save what it has measured.
#pragma once

#include <stdexcept>
#include <string>

namespace qkern::bench::versus {

class Crash : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Throws Crash, naming `what` and the signal, if any thread faults or aborts during the call. No
/// destructor in between runs, and a thread other than the caller's stays stopped for good.
/// Always call it from the same thread.
void call_guarded(const std::string& what, void (*body)(void*), void* context);

template <class Body>
void call_guarded(const std::string& what, Body body) {
  call_guarded(
      what, [](void* context) { (*static_cast<Body*>(context))(); }, &body);
}

}  // namespace qkern::bench::versus
