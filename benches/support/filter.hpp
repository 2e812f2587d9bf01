#pragma once

#include <regex.h>

#include <string>

namespace qkern::bench {

/// Google Benchmark's filter: an extended regular expression, "all", or "-" and what to leave out.
class Filter {
 public:
  /// Throws UsageError if the expression is invalid, or too large to compile safely.
  explicit Filter(const std::string& text);
  ~Filter() { regfree(&expression_); }
  Filter(const Filter&) = delete;
  Filter& operator=(const Filter&) = delete;

  /// A row may be named with or without its suffix.
  [[nodiscard]] bool selects(const std::string& name, const std::string& suffixed) const;
  /// Whether it asks for something by this whole word.
  [[nodiscard]] bool mentions(const std::string& word) const;

 private:
  std::string text_;
  bool negated_;
  regex_t expression_{};
};

}  // namespace qkern::bench
