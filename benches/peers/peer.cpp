#include "peers/peer.hpp"

#include <cmath>
#include <functional>
#include <numeric>

#include "workloads/verify.hpp"

namespace qkern::bench::versus {
namespace {

// In integers and doubles throughout, so that an exact lane measures exactly 0.
double int8_error(const Problem& problem, const Runner& runner) {
  double difference = 0;
  double size = 0;
  const std::vector<std::size_t> rows = sample_indices(problem.m, 16, 1);
  for (const std::size_t col : sample_indices(problem.n, 256, 2)) {
    const std::int8_t* w = &problem.w_i8[col * problem.k];
    for (const std::size_t row : rows) {
      const auto exact = static_cast<double>(
          std::inner_product(w, w + problem.k, &problem.a_i8[row * problem.k], std::int64_t{0}));
      difference += std::pow(runner.output(row, col) - exact, 2);
      size += exact * exact;
    }
  }
  return difference == 0 ? 0 : std::sqrt(difference / std::max(size, 1.0));
}

}  // namespace

double Runner::error(const Problem& problem) const {
  if (problem.kernel == Kernel::int8) return int8_error(problem, *this);

  Buffer<float> out;
  out.reserve(problem.m * problem.n);
  for (std::size_t row = 0; row < problem.m; ++row) {
    for (std::size_t col = 0; col < problem.n; ++col) {
      out.push_back(static_cast<float>(output(row, col)));
    }
  }
  if (problem.kernel == Kernel::layer_norm) {
    return check_norm(problem.a_f32, problem.gamma, problem.beta, kNormEps, out);
  }
  return float_product_error(
      {problem, problem.a_f32, std::bind_front(&Problem::dequantize_q4_row, &problem)}, out);
}

}  // namespace qkern::bench::versus
