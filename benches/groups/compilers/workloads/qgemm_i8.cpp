// qkern's exact int8 product of two n x n matrices, with the weights packed beforehand.
#include <optional>
#include <vector>

#include <qkern/int8.hpp>
#include <qkern/qgemm.hpp>

#include "entry.hpp"

namespace {
std::optional<qkern::Int8Weights> weights;
}

QKERN_ENTRY void prepare(std::size_t n, const std::int8_t* b) {
  const std::vector<float> scales(n, 1.0F);
  weights = qkern::Int8Weights::from_i8({b, n * n}, scales, n, n);
}

QKERN_ENTRY void workload(std::size_t n, const std::int8_t* a, const std::int8_t* /*packed*/,
                          std::int32_t* out) {
  qkern::qgemm_i8_simd(*weights, {a, n * n}, 1.0F, n, {}, {out, n * n}, {.threads = 1});
}
