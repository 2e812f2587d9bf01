// Measures two programs in such fine alternation that the machine's noise hits both alike.
#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "compare/comparison.hpp"
#include "compare/program.hpp"

namespace qkern::compare {

struct Progress {
  std::size_t launch = 0;
  std::size_t undecided = 0;
  std::size_t rows = 0;
  process::Seconds left{};  // of the budget
};

struct AlternationOptions {
  std::string old_label = "old";
  std::string new_label = "new";
  double threshold = 0.02;
  process::Seconds budget{50};
  bool allow_different_cpus = false;
  std::function<void(const Progress&)> on_progress = [](const Progress&) {};
};

Comparison compare_alternating(Subject& old_program, Subject& new_program,
                               const AlternationOptions& options);

}  // namespace qkern::compare
