// The checks that a public function makes before it queues anything.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <stdexcept>
#include <string>

namespace qkern::gpu {

// The bytes of an argument that a call uses.
struct Extent {
  const char* name;
  std::uintptr_t begin;
  std::uintptr_t end;
};

// Each check throws std::invalid_argument, naming the function and the argument.
class Arguments {
 public:
  explicit Arguments(const char* function) : function_(function) {}

  [[noreturn]] void refuse(const std::string& cause) const {
    throw std::invalid_argument(std::string("qkern::gpu::") + function_ + ": " + cause);
  }

  std::size_t product(const char* name, std::size_t a, std::size_t b) const {
    std::size_t result = 0;
    if (__builtin_mul_overflow(a, b, &result)) {
      refuse("the size of " + std::string(name) + ", " + std::to_string(a) + " * " +
             std::to_string(b) + ", overflows");
    }
    return result;
  }

  template <class Span>
  Extent holds(const char* name, Span span, std::size_t rows, std::size_t cols = 1) const {
    const std::size_t count = product(name, rows, cols);
    if (span.size() < count) refuse_size(name, span.size(), "at least ", count);
    const auto begin = reinterpret_cast<std::uintptr_t>(span.data());
    return {name, begin, begin + count * sizeof *span.data()};
  }

  template <class Span>
  Extent holds_exactly(const char* name, Span span, std::size_t count) const {
    if (span.size() != count) refuse_size(name, span.size(), "", count);
    return holds(name, span, count);
  }

  template <class Span>
  Extent holds_or_is_empty(const char* name, Span span, std::size_t count) const {
    return holds(name, span, span.empty() ? 0 : count);
  }

  void apart(const Extent& output, std::initializer_list<Extent> inputs) const {
    for (const Extent& input : inputs) {
      const bool both_used = input.begin != input.end && output.begin != output.end;
      if (both_used && input.begin < output.end && output.begin < input.end) {
        refuse(std::string(output.name) + " overlaps " + input.name);
      }
    }
  }

  void finite(const std::string& name, float value) const {
    if (!std::isfinite(value)) refuse(name + " must be finite, but is " + std::to_string(value));
  }

 private:
  [[noreturn]] void refuse_size(const char* name, std::size_t actual, const char* bound,
                                std::size_t expected) const {
    refuse(std::string(name) + " has " + std::to_string(actual) + " values, expected " + bound +
           std::to_string(expected));
  }

  const char* function_;
};

// What a kernel takes for an optional argument.
template <class Span>
auto data_or_null(Span span) {
  return span.empty() ? nullptr : span.data();
}

}  // namespace qkern::gpu
