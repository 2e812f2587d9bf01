// The sum of x * y. Without -ffast-math the compiler must keep the order of the additions.
#include "entry.hpp"

QKERN_ENTRY void workload(std::size_t n, const double* x, const double* y, double* out) {
  double sum = 0;
  for (std::size_t i = 0; i < n; ++i) sum += x[i] * y[i];
  *out = sum;
}
