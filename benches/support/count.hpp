#pragma once

#include <charconv>
#include <cstddef>
#include <string>

#include "support/usage_error.hpp"

namespace qkern::bench {

/// A flag's value as a whole number from 1 to `most`. Throws UsageError.
inline std::size_t parse_count(const std::string& flag, const std::string& text, std::size_t most) {
  std::size_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc{} || end != text.data() + text.size() || count == 0 || count > most) {
    throw UsageError(flag + ": expected a whole number from 1 to " + std::to_string(most) +
                     ", got '" + text + "'");
  }
  return count;
}

}  // namespace qkern::bench
