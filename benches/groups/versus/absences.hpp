#pragma once

#include <map>
#include <string>
#include <vector>

#include "harness/group.hpp"
#include "support/row_name.hpp"

namespace qkern::bench::versus {

/// Whether the filter selects the row, with or without its clock's suffix.
bool is_selected(const Registry& registry, const RowName& row);

/// Rows that cannot run, gathered so that each cause is told once.
class Absences {
 public:
  void add(const std::string& what, const std::string& reason, const RowName& row);
  /// Warns only of those that the filter asks for.
  void report(Registry& registry) const;

 private:
  struct Absence {
    std::string reason;
    std::vector<RowName> rows;
  };
  std::map<std::string, Absence> absences_;
};

}  // namespace qkern::bench::versus
