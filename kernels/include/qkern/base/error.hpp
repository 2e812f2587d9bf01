// How a bad argument or a failed allocation leaves the library.
#pragma once

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "qkern/base/config.hpp"
#include "qkern/base/system/printf.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

[[noreturn, gnu::cold]] inline void fail(const char* message) {
#if defined(__cpp_exceptions)
  throw std::invalid_argument(message);
#else
  std::fprintf(stderr, "%s\n", message);
  std::abort();
#endif
}

[[noreturn, gnu::cold]] inline void fail(const std::string& message) {
  fail(message.c_str());
}

/// Fails with "qkern::<function>: <printf-style text>".
[[noreturn, gnu::cold, gnu::format(QKERN_PRINTF, 2, 3)]] inline void fail_in(const char* function,
                                                                             const char* format,
                                                                             ...) {
  char cause[256];
  std::va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  char message[384];
  std::snprintf(message, sizeof message, "qkern::%s: %s", function, cause);
  fail(message);
}

}  // namespace qkern::detail::inline QKERN_FLAGS
