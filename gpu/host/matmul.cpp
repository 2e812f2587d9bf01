#include <qkern/gpu/matmul.hpp>

#include <algorithm>
#include <cmath>
#include <vector>

#include "host/arguments.hpp"
#include "host/matrix_cores.hpp"

namespace qkern::gpu {
namespace {

kernels::FloatProduct checked_product(const char* function, std::size_t n, std::size_t m,
                                      std::size_t k, DeviceSpan<const float> x,
                                      DeviceSpan<const float> w, DeviceSpan<const float> bias,
                                      DeviceSpan<float> y) {
  const Arguments check(function);
  const auto inputs = {check.holds("x", x, n, k), check.holds("w", w, m, k),
                       check.holds_or_is_empty("bias", bias, m)};
  check.apart(check.holds("y", y, n, m), inputs);
  return {.x = {x.data(), n, k}, .scale = 1, .bias = data_or_null(bias), .y = {y.data(), n, m}};
}

template <class In, class Out>
void check_half_product(const char* function, std::size_t m, std::size_t n, std::size_t k, In a,
                        In b, Out c) {
  const Arguments check(function);
  const auto inputs = {check.holds("a", a, m, k), check.holds("b", b, k, n)};
  check.apart(check.holds("c", c, m, n), inputs);
}

}  // namespace

void matmul_blocked(std::size_t n, std::size_t m, std::size_t k, DeviceSpan<const float> x,
                    DeviceSpan<const float> w, DeviceSpan<const float> bias, DeviceSpan<float> y,
                    Launch launch) {
  kernels::run_blocked(checked_product("gpu::matmul_blocked", n, m, k, x, w, bias, y),
                       {w.data(), m, k}, launch);
}

void matmul_small(std::size_t n, std::size_t m, std::size_t k, DeviceSpan<const float> x,
                  DeviceSpan<const float> w, DeviceSpan<const float> bias, DeviceSpan<float> y,
                  Launch launch) {
  kernels::run_small(checked_product("gpu::matmul_small", n, m, k, x, w, bias, y), {w.data(), k, m},
                     launch);
}

MatmulWeights::MatmulWeights(std::span<const float> w, std::size_t m, std::size_t k,
                             TilingSelector selector)
    : rows_(m), cols_(k), tiling_(selector.pick(m)) {
  Arguments("gpu::MatmulWeights").holds("w", w, m, k);
  device_ = current_device();
  if (tiling_ == Tiling::blocked) {
    values_ = DeviceBuffer<float>(w.first(m * k));
    return;
  }
  std::vector<float> transposed(m * k);
  for (std::size_t i = 0; i < m * k; ++i) transposed[i % k * m + i / k] = w[i];
  values_ = DeviceBuffer<float>(transposed);
}

void matmul(const MatmulWeights& w, DeviceSpan<const float> x, std::size_t n,
            DeviceSpan<const float> bias, DeviceSpan<float> y, Launch launch) {
  Arguments("gpu::matmul").on_current_device("the weights", w.device());
  const auto tiled = w.tiling() == Tiling::blocked ? matmul_blocked : matmul_small;
  tiled(n, w.rows(), w.cols(), x, w.values(), bias, y, launch);
}

Half to_half(float value) {
  constexpr std::uint16_t kQuietNan = 0x200;
  const std::uint16_t bits = qkern::detail::float_to_half(value);
  return {std::isnan(value) ? static_cast<std::uint16_t>(bits | kQuietNan) : bits};
}

void gemm_f16(std::size_t m, std::size_t n, std::size_t k, DeviceSpan<const Half> a,
              DeviceSpan<const Half> b, DeviceSpan<float> c, Launch launch) {
  check_half_product("gpu::gemm_f16", m, n, k, a, b, c);
  kernels::run(kernels::HalfProduct{{a.data(), m, k}, {b.data(), k, n}, c.data()},
               half_cores_for(launch), launch);
}

void gemm_f16_reference(std::size_t m, std::size_t n, std::size_t k, std::span<const Half> a,
                        std::span<const Half> b, std::span<float> c) {
  check_half_product("gpu::gemm_f16_reference", m, n, k, a, b, c);
  if (m == 0 || n == 0) return;
  std::vector<double> sums(n);
  for (std::size_t row = 0; row < m; ++row) {
    std::fill(sums.begin(), sums.end(), 0.0);
    for (std::size_t i = 0; i < k; ++i) {
      const double factor = to_float(a[row * k + i]);
      for (std::size_t col = 0; col < n; ++col) sums[col] += factor * to_float(b[i * n + col]);
    }
    for (std::size_t col = 0; col < n; ++col) c[row * n + col] = static_cast<float>(sums[col]);
  }
}

}  // namespace qkern::gpu
