// The project's speed targets, and how a run's versus/ rows stand against them.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "peers/names.hpp"

namespace qkern::bench::versus {

/// A row's medians. The ceilings are 0 where the row does not carry them.
struct Measurement {
  RowName row{};
  double ns = 0;
  double error = 0;
  double bytes_per_second = 0;
  double bandwidth_ceiling = 0;
  double ceiling_speedup = 0;
};

/// Nothing for another group's row, or one without a time or an error.
std::optional<Measurement> measurement(std::string_view name, double ns,
                                       const std::map<std::string, double>& counters);

enum class Verdict {
  met,
  missed,
  partial,     ///< Met so far, but a peer that the target names did not run.
  untargeted,  ///< No target is set for this shape.
};

/// qkern against its rival at one shape.
struct Ratio {
  Measurement qkern{};
  Measurement rival{};
  double speedup = 0;  ///< The rival's time over qkern's.
  double needed = 0;   ///< The speed-up that the target asks for; 0 if it asks for none.
  /// qkern's share of the bandwidth ceiling or of the multiply ceiling's speed-up, where it counts.
  std::optional<double> share{};
  Verdict verdict = Verdict::untargeted;
};

/// One line of the table of targets.
struct Standing {
  std::string subject{};
  std::string against{};
  std::string target{};
  std::vector<Ratio> ratios{};  ///< Never empty.
};

/// Where a CPU has a byte dot-product instruction the peers use it too, and the margins are
/// smaller.
enum class Targets { avx2, dot_product };

/// The targets of the tier with this name.
Targets targets_of(std::string_view isa);

/// Leaves out what lacks either side.
std::vector<Standing> standings(std::span<const Measurement> run, Targets targets);

/// Whether some target needs a row like this one.
bool target_needs(const RowName& row, Targets targets);

}  // namespace qkern::bench::versus
