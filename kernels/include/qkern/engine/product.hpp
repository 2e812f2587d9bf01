// A whole product on a crew of threads, in as many passes as its activations need.
#pragma once

#include <span>

#include "qkern/base/scratch.hpp"
#include "qkern/engine/driver.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

/// For all the prepared activations of a call.
inline constexpr size_t kPassBytes = size_t{4} << 20;

/// For `m` rows by `n` columns over a depth of `k`.
inline Crew product_crew(const Options& options, size_t m, size_t n, size_t k) {
  constexpr size_t kMultipliesPerThread = size_t{640} << 10;  // a few microseconds
  if (options.threads == 1) return {1, nullptr};
  return crew_for(options, n * k / divide_up(kMultipliesPerThread, m + kRowsToReadWeights));
}

/// `a` has at least one row.
template <class Input>
void multiply_in_passes(std::span<const Target<Input>> targets, const Rows<Input>& a,
                        Finish<SumOf<Input>> finish, const Options& options) {
  Driver<Input> driver(targets, finish);
  driver.plan(a.count, a.depth);
  const size_t passes = a.count > 1 ? divide_up(a.count, driver.rows_that_fit(kPassBytes)) : 1;
  if (passes > 1) driver.plan(a.count / passes, a.depth);
  const Crew crew = product_crew(options, a.count, driver.columns(), a.depth);
  const ThreadScratch<Scratch::product> scratch(
      driver.plan_scratch(divide_up(a.count, passes), crew));
  for (size_t pass = 0, row = 0; pass < passes; ++pass) {
    const size_t rows = divide_up(a.count - row, passes - pass);
    driver.prepare(a.part(row, rows), scratch.data());
    last_path = driver.run(row);
    row += rows;
  }
}

}  // namespace qkern::detail::inline QKERN_FLAGS
