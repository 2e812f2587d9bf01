// Measures two programs in such fine alternation that the machine's noise hits both alike.
#pragma once

#include <string>

#include "compare/comparison.hpp"
#include "compare/program.hpp"

namespace qkern::compare {

inline constexpr process::Seconds kDefaultBudget{50};

struct AlternationOptions {
  std::string old_label = "old";
  std::string new_label = "new";
  double threshold = 0.02;
  std::optional<process::Seconds> budget{};  // none: the default, which plain runs may extend
  bool allow_different_cpus = false;
};

Comparison compare_alternating(Subject& old_program, Subject& new_program,
                               const AlternationOptions& options);

}  // namespace qkern::compare
