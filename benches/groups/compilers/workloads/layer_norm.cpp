// qkern's layer norm of n values. The second input holds gamma, then beta.
#include <qkern/norm.hpp>

#include "entry.hpp"

QKERN_ENTRY void workload(std::size_t n, const float* x, const float* gamma_beta, float* out) {
  qkern::layer_norm({x, n}, {gamma_beta, n}, {gamma_beta + n, n}, 1e-5F, {out, n}, {.threads = 1});
}
