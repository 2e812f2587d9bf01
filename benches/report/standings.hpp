// How qkern stands against the other lanes of a run.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runs/run.hpp"
#include "support/columns.hpp"
#include "support/race_names.hpp"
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

/// Those of a saved run, which was read with TimeKind::of_rates.
std::vector<Measurement> measurements_of(const compare::Run& run);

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

/// Lines that say what was measured on what: the CPU, the instruction set, each peer's version.
using Notes = std::vector<std::string>;

/// A heading, and then a line for each standing with its lead over the fastest peer.
Table table_of_leads(std::span<const Standing> standings);

std::string render_text(std::span<const Standing> standings, const Notes& notes);
std::string render_markdown(std::span<const Standing> standings, const Notes& notes);
/// A line for each subject, with a dot for each single-threaded shape. Empty if there is none.
std::string render_svg(std::span<const Standing> standings, const Notes& notes);

}  // namespace qkern::bench::versus
