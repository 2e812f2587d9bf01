// Turns C's arguments into the library's, and its exceptions into statuses.
#pragma once

#include <qkern/qkern.h>

#include <span>
#include <stdexcept>
#include <string>

#include <qkern/weights.hpp>

struct qkern_weights {
  qkern::Weights weights;
};

namespace qkern::c {

struct NotFound : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// For the exception that is being handled, whose text it keeps.
qkern_status status_of_exception() noexcept;

template <class Call>
qkern_status status_of(const Call& call) noexcept {
  try {
    call();
    return QKERN_OK;
  } catch (...) {
    return status_of_exception();
  }
}

template <class T>
T* required(const char* name, T* pointer) {
  if (pointer == nullptr) throw std::invalid_argument(std::string("qkern: ") + name + " is NULL");
  return pointer;
}

template <class T>
std::span<T> buffer(const char* name, T* data, std::size_t count) {
  return {count == 0 ? data : required(name, data), count};
}

inline std::span<const std::byte> bytes(const char* name, const void* data, std::size_t count) {
  return buffer(name, static_cast<const std::byte*>(data), count);
}

inline std::span<std::byte> bytes(const char* name, void* data, std::size_t count) {
  return buffer(name, static_cast<std::byte*>(data), count);
}

inline Options options_of(const qkern_options* options) noexcept {
  if (options == nullptr) return {};
  return {.threads = options->threads,
          .activations = static_cast<Activations>(options->activations),
          .share = {options->share_index, options->share_count == 0 ? 1 : options->share_count}};
}

/// Puts what `make` returns in a new handle.
template <class Make>
qkern_status make_weights(qkern_weights** handle, const Make& make) {
  return status_of([&] {
    required("weights", handle);
    *handle = new qkern_weights{make()};
  });
}

}  // namespace qkern::c
