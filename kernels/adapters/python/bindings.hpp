// The parts of qkern._native. Their types and manuals are in qkern/_native.pyi.
#pragma once

#include <nanobind/stl/string_view.h>

#include <chrono>
#include <stdexcept>
#include <string>
#include <thread>

#include <qkern/format.hpp>

#include "arrays.hpp"

namespace qkern::python {

/// Gives up the GIL while it lives.
class Unlocked {
 public:
  Unlocked() = default;
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;

  /// As Python exits, it ends a daemon thread here by unwinding its stack, which would abort.
  ~Unlocked() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

void bind_weights(nb::module_& module);
void bind_products(nb::module_& module);
void bind_files(nb::module_& module);

/// Throws std::invalid_argument, which lists the formats, if there is none.
Format format_named(std::string_view name);

}  // namespace qkern::python
