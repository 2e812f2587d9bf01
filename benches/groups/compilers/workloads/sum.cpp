// The wrapping sum of x.
#include "entry.hpp"

QKERN_ENTRY void workload(std::size_t n, const std::int64_t* x, const std::int64_t* /*unused*/,
                          std::int64_t* out) {
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < n; ++i) sum += static_cast<std::uint64_t>(x[i]);
  *out = static_cast<std::int64_t>(sum);
}
