// Where the report and the progress go.
#pragma once

#include <chrono>
#include <filesystem>
#include <string>

#include "compare/alternation.hpp"

namespace qkern::compare {

// Standard output, or a file that is replaced whole or not at all.
class Output {
 public:
  // Throws now, before minutes of measuring, if the file could not be written.
  explicit Output(std::filesystem::path file);

  bool wants_colour() const;
  void write(const std::string& text) const;

 private:
  std::filesystem::path file_;  // empty: standard output
};

// On a terminal, one line of standard error that is rewritten; elsewhere, a line now and then.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  void show(const Progress& progress);

 private:
  bool terminal_;
  std::chrono::steady_clock::time_point next_{};
};

}  // namespace qkern::compare
