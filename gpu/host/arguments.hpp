// The CPU library's argument checks, for device memory and matrices.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <span>
#include <string>

#include <qkern/base/checks.hpp>
#include <qkern/gpu/formats.hpp>

namespace qkern::gpu {

// For the checks, which look at addresses and sizes and never at values.
template <class Span>
auto addresses(Span span) {
  return std::span(span.data(), span.size());
}

// The bytes of an argument that a call uses.
struct Extent {
  template <class T>
  Extent(const char* argument, std::span<T> values)
      : name(argument), bytes(std::as_bytes(values)) {}

  const char* name;
  std::span<const std::byte> bytes;
};

class Arguments : public qkern::detail::Checks {
 public:
  using Checks::Checks;

  [[noreturn]] void refuse(const std::string& cause) const {
    qkern::detail::fail_in(function(), "%s", cause.c_str());
  }

  template <class Span>
  Extent holds(const char* name, Span span, std::size_t rows, std::size_t cols = 1) const {
    return {name, at_least(name, addresses(span), product(name, rows, cols))};
  }

  template <class Span>
  Extent holds_exactly(const char* name, Span span, std::size_t count) const {
    exactly(name, span.size(), count);
    return holds(name, span, count);
  }

  template <class Span>
  Extent holds_or_is_empty(const char* name, Span span, std::size_t count) const {
    return holds(name, span, span.empty() ? 0 : count);
  }

  void apart(const Extent& output, std::initializer_list<Extent> inputs) const {
    for (const Extent& input : inputs) {
      Checks::apart(output.name, output.bytes, input.name, input.bytes);
    }
  }

  // For a product that is multiplied by `scale` and written to `output`.
  void against(const Weights& weights, const std::string& scale_name, float scale,
               const Extent& output) const {
    apart(output, {{"the weights", std::span(weights.panels().data, weights.memory_bytes())}});
    finite(scale_name.c_str(), scale);
    // The weights' own scales are on the device, so only the largest is known here.
    finite((scale_name + " times the largest weight scale").c_str(),
           scale * weights.largest_row_scale());
    on_current_device("the weights", weights.device());
  }

  void on_current_device(const char* name, int device) const {
    if (device == current_device()) return;
    refuse("the memory of " + std::string(name) + " is on device " + std::to_string(device) +
           ", but this thread's current device is " + std::to_string(current_device()));
  }
};

// What a kernel takes for an optional argument.
template <class Span>
auto data_or_null(Span span) {
  return span.empty() ? nullptr : span.data();
}

}  // namespace qkern::gpu
