#include "groups/versus/absences.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace qkern::bench::versus {

bool is_selected(const Registry& registry, const RowName& row) {
  const std::string name = row.text();
  return registry.selects(name) ||
         (row.mode.is_threaded() && registry.selects(name + "/real_time"));
}

void Absences::add(const std::string& what, const std::string& reason, const RowName& row) {
  Absence& absence = absences_["versus/" + what];
  absence.reason = reason;
  absence.rows.push_back(row);
}

void Absences::report(Registry& registry) const {
  constexpr std::size_t kMostListed = 8;
  for (const auto& [what, absence] : absences_) {
    std::vector<std::string> names;
    std::vector<std::string> sizes;
    for (const RowName& row : absence.rows) {
      if (!is_selected(registry, row)) continue;
      names.push_back(row.text());
      if (std::ranges::count(sizes, row.shape.name()) == 0) sizes.push_back(row.shape.name());
    }
    if (names.empty()) continue;
    if (sizes.size() > kMostListed) sizes = {fmt::format("{} shapes", sizes.size())};
    registry.unavailable(what, fmt::format("{} ({})", absence.reason, fmt::join(sizes, ", ")),
                         names);
  }
}

}  // namespace qkern::bench::versus
