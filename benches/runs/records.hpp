// What a file says about one benchmark, and the row that comes of it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "runs/run.hpp"

namespace qkern::compare {

struct Records {
  std::string name;
  std::vector<Row> samples{};
  std::map<std::string, Row> aggregates{};  // by statistic: "mean", "median", ...
  std::optional<Row> failure{};
  double repetitions = 0;
  double iterations = 0;  // of the latest entry
  std::pair<double, double> registration{};
  bool repeated = false;  // several benchmarks have this name
  bool untyped = false;   // its entries do not say whether they are aggregates
};

Row failed_row(const std::string& name, const std::string& message);

// The row itself, or a failed one if its time is unusable.
Row checked(const Row& row);

// Before 1.5, Google Benchmark wrote aggregates as benchmarks named "NAME_mean", "NAME_stddev" and
// so on. Moves those to the records of NAME.
void gather_untyped_aggregates(std::vector<Records>& all);

// Throws InputError, naming `source`, if the records hold no time.
Row combine(const Records& records, const std::string& source);

}  // namespace qkern::compare
