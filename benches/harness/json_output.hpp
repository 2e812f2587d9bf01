// The JSON that the harness writes itself. docs/result-files.md describes the formats.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "harness/repetition.hpp"
#include "support/descriptors.hpp"

namespace qkern::bench {

/// Replaces what Google Benchmark leaves unescaped in its JSON, and what would disturb a terminal:
/// control characters other than the line feed, and bytes that are not UTF-8.
std::string printable(const std::string& text);

/// The --samples file: one JSON object a line, each flushed as it is written.
class SampleLog {
 public:
  /// An earlier file of that name becomes `path`.previous. Throws UsageError if it cannot write.
  explicit SampleLog(const std::string& path);

  void run_start(const std::map<std::string, std::string>& context);
  void valid(const std::string& name, std::optional<double> error);
  void invalid(const std::string& name, const std::string& message);
  /// Writes a sample for each timed repetition, then their summary, or else the failure.
  void repetitions(std::span<const Run> runs);
  void floor(const std::string& name, double floor_ns, bool passed);
  /// Throws UsageError if any line could not be written.
  void run_end(std::size_t rows, std::size_t failed);

 private:
  OutputStream file_;
};

}  // namespace qkern::bench
