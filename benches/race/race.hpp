// The row of one lane, whose workload carries its paired ratios to qkern's lanes.
#pragma once

#include <string>
#include <vector>

#include "race/lane.hpp"

namespace qkern::bench::versus {

/// A lane, with the products that it runs in a contest.
struct Entry {
  Lane lane;
  std::vector<Product> products;
  std::string failure{};  ///< If it has crashed already.
};

/// How long a lane and qkern alternate, if they have had their fewest rounds by then.
Seconds& race_time();

/// `baselines` are qkern's lanes, which it is paired with even if the filter leaves their rows out.
Row race_row(const RowName& contest, const Entry& entry, const std::vector<Entry>& baselines);

}  // namespace qkern::bench::versus
