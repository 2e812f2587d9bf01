// The wrapping sum of x clamped to -500..500.
#include "entry.hpp"

QKERN_ENTRY void workload(std::size_t n, const std::int64_t* x, const std::int64_t* /*unused*/,
                          std::int64_t* out) {
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < n; ++i) {
    std::int64_t value = x[i];
    if (value > 500) value = 500;
    if (value < -500) value = -500;
    sum += static_cast<std::uint64_t>(value);
  }
  *out = static_cast<std::int64_t>(sum);
}
