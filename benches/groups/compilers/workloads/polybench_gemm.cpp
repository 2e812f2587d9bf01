// C = 1.5 * A * B + 1.2 * C for n x n matrices, a row of C at a time.
#include "entry.hpp"

QKERN_ENTRY void workload(std::size_t n, const double* a, const double* b, double* c) {
  for (std::size_t i = 0; i < n; ++i) {
    for (std::size_t j = 0; j < n; ++j) c[i * n + j] *= 1.2;
    for (std::size_t k = 0; k < n; ++k) {
      for (std::size_t j = 0; j < n; ++j) c[i * n + j] += 1.5 * a[i * n + k] * b[k * n + j];
    }
  }
}
