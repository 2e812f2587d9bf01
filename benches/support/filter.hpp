#pragma once

#include <regex.h>

#include <string>
#include <string_view>

namespace qkern::bench {

/// The filter with each `$` also allowing the suffix of a row's clock, such as /real_time, which
/// people do not think of as a part of its name.
std::string allowing_clock_suffixes(std::string_view filter);

/// Google Benchmark's filter: an extended regular expression, "all", or "-" and what to leave out.
/// A row may be named with or without the suffix of its clock.
class Filter {
 public:
  /// Throws UsageError if the expression is invalid, or too large to compile safely.
  explicit Filter(const std::string& text);
  ~Filter() { regfree(&expression_); }
  Filter(const Filter&) = delete;
  Filter& operator=(const Filter&) = delete;

  [[nodiscard]] bool selects(const std::string& name) const;
  /// Whether it asks for something by this whole word.
  [[nodiscard]] bool mentions(const std::string& word) const;

 private:
  std::string text_;
  bool negated_;
  regex_t expression_{};
};

}  // namespace qkern::bench
