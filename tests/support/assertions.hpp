// GoogleTest predicates that say where a long result first goes wrong.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <cstddef>
#include <functional>
#include <initializer_list>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace qkern::test {

// Compares bit patterns, so it tells 0 from -0 and finds a NaN equal to itself.
template <typename T>
testing::AssertionResult same_bits(const std::vector<T>& actual, const std::vector<T>& expected) {
  if (actual.size() != expected.size()) {
    return testing::AssertionFailure() << actual.size() << " values, expected " << expected.size();
  }
  using Bytes = std::array<std::byte, sizeof(T)>;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (std::bit_cast<Bytes>(actual[i]) != std::bit_cast<Bytes>(expected[i])) {
      return testing::AssertionFailure()
             << "value " << i << " is " << testing::PrintToString(actual[i]) << ", expected "
             << testing::PrintToString(expected[i]);
    }
  }
  return testing::AssertionSuccess();
}

// Whether `call` throws std::invalid_argument with all of `words` in its message.
inline testing::AssertionResult is_refused(const std::function<void()>& call,
                                           std::initializer_list<std::string_view> words) {
  try {
    call();
  } catch (const std::invalid_argument& error) {
    const std::string_view message = error.what();
    for (const std::string_view word : words) {
      if (message.find(word) == std::string_view::npos) {
        return testing::AssertionFailure() << '"' << message << "\" lacks \"" << word << '"';
      }
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace qkern::test
