// qkern's product of n x n int4 weights, packed beforehand, and a vector.
#include <optional>

#include <qkern/int4.hpp>

#include "entry.hpp"

namespace {
std::optional<qkern::Int4Weights> weights;
}

QKERN_ENTRY void prepare(std::size_t n, const float* w) {
  weights = qkern::Int4Weights::from_f32({w, n * n}, n, n);
}

QKERN_ENTRY void workload(std::size_t n, const float* x, const float* /*packed*/, float* y) {
  qkern::int4_gemv(*weights, {x, n}, 1.0F, {y, n}, {.threads = 1});
}
