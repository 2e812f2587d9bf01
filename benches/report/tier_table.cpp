#include <fmt/format.h>

#include <ostream>

#include "report/run_tables.hpp"
#include "support/text.hpp"

namespace qkern::bench {

void print_tiers_side_by_side(std::span<const Result> results, std::ostream& out) {
  Grid grid("Gop/s");
  for (const Result& row : results) {
    if (!row.name.starts_with("isa/") || row.samples_ns.empty()) continue;
    const std::vector<std::string_view> parts = split(row.name, '/');
    grid.set(fmt::format("{} {}", parts[1], parts[3]), std::string(parts[2]),
             three_digits(row.counters.at("items_per_second") * 1e-9));
  }
  out << grid.text();
}

}  // namespace qkern::bench
