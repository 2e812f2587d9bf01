#include "harness/catalog.hpp"

#include <algorithm>
#include <iostream>
#include <utility>

#include "support/text.hpp"

namespace qkern::bench {

std::string reported_name(const Row& row) {
  if (row.clock == Clock::cpu) return row.name;
  return row.name + (row.clock == Clock::wall ? "/real_time" : "/manual_time");
}

Catalog::Catalog(const std::string& filter) : filter_(filter) {
  for (const Group& group : registered_groups()) {
    if (group.add_rows) group.add_rows(*this);
  }
}

void Catalog::add(Row row) {
  if (filter_.selects(reported_name(row))) rows_.push_back(std::move(row));
}

void Catalog::add_context(const std::string& key, const std::string& value) {
  context_[key] = value;
}

void Catalog::unavailable(const std::string& what, const std::string& reason,
                          const std::vector<std::string>& row_names) {
  context_["unavailable/" + what] = reason;
  const bool asked_for =
      row_names.empty()
          ? selects(what + '/') || filter_.mentions(what.substr(what.rfind('/') + 1))
          : std::ranges::any_of(row_names, [this](const auto& name) { return selects(name); });
  if (asked_for) std::cerr << escape_controls(what + " is unavailable: " + reason) << '\n';
}

bool Catalog::selects(const std::string& row_name) const {
  return filter_.selects(row_name);
}

}  // namespace qkern::bench
