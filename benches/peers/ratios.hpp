// How qkern stands against the other lanes of a run.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "peers/names.hpp"
#include "support/statistics.hpp"

namespace qkern::bench::versus {

/// A row's medians.
struct Measurement {
  RowName row{};
  double ns = 0;
  double error = 0;
  std::map<std::string, double> counters{};

  [[nodiscard]] std::optional<double> counter(const std::string& name) const;
  /// Gop/s, or tokens a second for a whole model.
  [[nodiscard]] double speed() const;
};

/// Nothing for another group's row, or one without a time or an error.
std::optional<Measurement> measurement(std::string_view name, double ns,
                                       const std::map<std::string, double>& counters);

/// qkern against one rival at one shape.
struct Duel {
  Measurement qkern{};
  Measurement rival{};
  Ratio lead{};  ///< The rival's time over qkern's.
  /// False in a file from before rows were paired: then `lead` is of medians and has no interval.
  bool paired = false;
};

/// The shapes of one subject and mode that are summed up together.
struct Standing {
  std::string subject{};  ///< With qkern's lane where it has several: "int4_a8, qkern_row".
  Mode mode{};
  std::string batch{};          ///< "m = 1", "m = 2 to 7" or kTall
  std::vector<Duel> duels{};    ///< With every rival. Never empty.
  std::vector<Duel> closest{};  ///< For each shape, the one with the fastest rival.
};
inline constexpr std::string_view kTall = "m >= 8";

/// In the run's order, leaving out what lacks either side. Exact int8 has a second standing, among
/// the rivals that measured no error.
std::vector<Standing> standings(std::span<const Measurement> run);

struct Spread {
  double lowest = 0;
  double median = 0;
  double highest = 0;
};
/// Of the leads over the fastest rival.
Spread spread(const Standing& standing);

}  // namespace qkern::bench::versus
