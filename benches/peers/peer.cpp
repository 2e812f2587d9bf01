#include "peers/peer.hpp"

#include <fmt/format.h>

#include <cmath>
#include <functional>
#include <numeric>

#include "harness/verify.hpp"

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

std::vector<KnownPeer> known_peers() {
  const std::string packaged = "`make versus` installs it";
  return {
      {"onednn", packaged, QKERN_PEER_onednn},
      {"onnxruntime", packaged, QKERN_PEER_onnxruntime},
      {"xnnpack", packaged, QKERN_PEER_xnnpack},
      {"ggml", "install a native build and configure with -Dggml_ROOT=PREFIX", QKERN_PEER_ggml}};
}

bool cpu_has_avx512() {
#if defined(__x86_64__)
  return __builtin_cpu_supports("avx512f");
#else
  return false;
#endif
}

std::string unlimited_note(Isa isa, Isa best, bool avx512) {
  // qkern has no tier for AVX-512 without VNNI, but the peers do.
  const bool widest = isa == best && (!avx512 || isa == Isa::avx512_vnni);
  return widest ? "" : fmt::format(", cannot be limited to {}", isa_name(isa));
}

}  // namespace qkern::bench::versus
