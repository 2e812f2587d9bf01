// How a file that cannot be used is reported.
#pragma once

#include <cstddef>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

#include "qkern/base/config.hpp"
#include "qkern/base/error.hpp"

namespace qkern {

/// Its message is "<file>: <cause>".
class GgufError : public std::runtime_error {
 public:
  QKERN_MEMBER explicit GgufError(const std::string& message) : std::runtime_error(message) {}
};

namespace detail::gguf::inline QKERN_FLAGS {

/// Text from a file, made short and safe for a terminal.
inline std::string in_quotes(std::string_view text) {
  constexpr std::size_t kLongest = 80;
  std::string result = "\"";
  for (const char letter : text.substr(0, kLongest)) {
    if (letter >= ' ' && letter <= '~') {
      result += letter;
    } else {
      char escape[8];
      std::snprintf(escape, sizeof escape, "\\x%02x", static_cast<unsigned char>(letter));
      result += escape;
    }
  }
  return result + (text.size() > kLongest ? "...\"" : "\"");
}

template <class Part>
void append(std::string& text, const Part& part) {
  if constexpr (std::is_integral_v<Part>) {
    text += std::to_string(part);
  } else {
    text += part;
  }
}

/// The cause is made of texts and integers.
template <class... Parts>
[[noreturn, gnu::cold]] void refuse(std::string_view file, const Parts&... cause) {
  std::string message(file);
  message += ": ";
  (append(message, cause), ...);
#if defined(__cpp_exceptions)
  throw GgufError(message);
#else
  fail(message);
#endif
}

}  // namespace detail::gguf::inline QKERN_FLAGS
}  // namespace qkern
