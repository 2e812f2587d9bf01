// The terminal table: one line a row.
#pragma once

#include <cstddef>
#include <iosfwd>
#include <map>
#include <span>
#include <string>

#include "harness/group.hpp"

namespace qkern::bench {

class RowTable {
 public:
  RowTable(std::ostream& out, std::span<const Row> rows);

  void print_heading(const std::map<std::string, std::string>& context);
  void print(const Result& result);

 private:
  std::ostream& out_;
  std::size_t name_width_ = 4;
};

}  // namespace qkern::bench
