// Collects the rows that a filter selects, and what the groups say about themselves.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "harness/group.hpp"
#include "support/filter.hpp"

namespace qkern::bench {

/// The row's name with the suffix that Google Benchmark gives its clock.
std::string reported_name(const Row& row);

class Catalog final : public Registry {
 public:
  /// Asks every registered group for its rows.
  explicit Catalog(const std::string& filter);

  void add(Row row) override;
  void add_context(const std::string& key, const std::string& value) override;
  void unavailable(const std::string& what, const std::string& reason,
                   const std::vector<std::string>& row_names) override;
  [[nodiscard]] bool selects(const std::string& row_name) const override;

  [[nodiscard]] const std::vector<Row>& rows() const { return rows_; }
  [[nodiscard]] const std::map<std::string, std::string>& context() const { return context_; }

 private:
  Filter filter_;
  std::vector<Row> rows_;
  std::map<std::string, std::string> context_;
};

}  // namespace qkern::bench
