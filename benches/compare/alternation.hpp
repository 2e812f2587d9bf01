// Measures two programs in such fine alternation that the machine's noise hits both alike.
#pragma once

#include <string>

#include "compare/comparison.hpp"
#include "compare/program.hpp"

namespace qkern::compare {

struct AlternationOptions {
  std::string old_label = "old";
  std::string new_label = "new";
  double threshold = 0.02;
  process::Seconds budget{50};
  bool allow_different_cpus = false;
};

Comparison compare_alternating(Subject& old_program, Subject& new_program,
                               const AlternationOptions& options);

}  // namespace qkern::compare
