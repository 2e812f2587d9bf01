// A three-point smoothing of x, with both ends 0.
#include "entry.hpp"

QKERN_ENTRY void workload(std::size_t n, const double* x, const double* /*unused*/, double* out) {
  out[0] = 0;
  for (std::size_t i = 1; i + 1 < n; ++i) out[i] = x[i - 1] / 4 + x[i] / 2 + x[i + 1] / 4;
  out[n - 1] = 0;
}
