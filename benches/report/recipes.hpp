// The recipes/ rows as one line a file, for a run that has just ended or was saved.
#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "support/columns.hpp"
#include "support/statistics.hpp"

namespace qkern::bench {

inline constexpr std::array kRecipePhases{"prefill", "decode"};

struct Recipe {
  std::string name;
  std::map<std::string, double> counters;  ///< Its quality, which is the same in both its rows.
  /// Tokens a second in each phase that was timed.
  std::array<std::optional<Estimate>, kRecipePhases.size()> speeds{};

  [[nodiscard]] double kl_divergence() const { return counters.at("kl_from_reference"); }
};

/// Ignores a row that is no recipe's. `spread` is its samples' standard deviation over their
/// median.
void add_recipe_row(std::vector<Recipe>& recipes, const std::string& name,
                    const std::map<std::string, double>& counters, double spread,
                    std::size_t samples);

/// The fastest of those that are both faster in a phase and nearer the reference, or null.
const Recipe* rival_that_beats(const Recipe& recipe, std::span<const Recipe> all,
                               std::size_t phase);

inline constexpr std::size_t kRecipeColumns = 8;
inline constexpr const char* kRecipeLegend =
    "Each figure has its 95% margin. A recipe is beaten by one that is lower in KL divergence, and "
    "faster by more than the margins.";

/// Smallest first. The names lose a start that they all share.
Table recipe_table(std::vector<Recipe> recipes);

}  // namespace qkern::bench
