// out = 2.5 * x + y
#include "entry.hpp"

QKERN_ENTRY void workload(std::size_t n, const float* x, const float* y, float* out) {
  for (std::size_t i = 0; i < n; ++i) out[i] = 2.5F * x[i] + y[i];
}
