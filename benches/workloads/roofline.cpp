#include "workloads/roofline.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "harness/host.hpp"
#include "workloads/stress.hpp"

namespace qkern::bench {
namespace {

std::span<const std::byte> lent_block;

// Noise only ever lowers a measurement, so the highest so far stands.
template <class Kind, class Measure>
double remembered(Kind kind, Machine machine, Ceilings ceilings, Measure measure) {
  static std::map<std::tuple<Kind, Isa, int>, double> rates;
  const Isa isa = machine.isa == Isa::automatic ? default_isa() : machine.isa;
  double& rate = rates[{kind, isa, machine.threads}];
  if (rate == 0 || ceilings == Ceilings::measured_again) rate = std::max(rate, measure());
  return rate;
}

}  // namespace

double multiply_ceiling(Multiplier multiplier, Machine machine, Ceilings ceilings) {
  return remembered(multiplier, machine, ceilings,
                    [=] { return Stress::multiply(multiplier, machine).peak_rate(); });
}

double bandwidth_ceiling(std::size_t footprint, Machine machine, Ceilings ceilings) {
  const Level level = level_holding(footprint, machine.threads);
  return remembered(level, machine, ceilings, [=] {
    if (level == Level::memory && !lent_block.empty()) {
      return Stress::read(lent_block, machine).peak_rate();
    }
    return Stress::read(footprint_within(level, machine.threads), machine).peak_rate();
  });
}

Floor roofline(Work work, Multiplier multiplier, Machine machine,
               std::optional<std::size_t> footprint) {
  return [=, footprint = footprint.value_or(work.bytes)](Ceilings ceilings) {
    double bandwidth = bandwidth_ceiling(footprint, machine, ceilings);
    if (ceilings == Ceilings::measured_again &&
        footprint < footprint_within(Level::memory, machine.threads)) {
      // Data a little too large for a cache is still partly served from it.
      bandwidth = std::max(bandwidth, Stress::read(footprint, machine).peak_rate());
    }
    const double multiplies = multiply_ceiling(multiplier, machine, ceilings);
    return 1e9 * std::max(static_cast<double>(work.operations) / multiplies,
                          static_cast<double>(work.bytes) / bandwidth);
  };
}

void lend_to_bandwidth_probe(std::span<const std::byte> block) {
  if (block.size() >= 2 * cache_sizes().all_last) lent_block = block;
}

}  // namespace qkern::bench
