// Exact int8 matrix products. For a[m, k] and b[n, k], both row-major:
//
//   out[i, j] = clamp(round(dot(a[i], b[j]) * (a_scale * b_scales[j])) + bias[j])
//
// The result has the same bits on every instruction set and thread count. An empty bias means none.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "qkern/detail/exact_product.hpp"
#include "qkern/int8.hpp"
#include "qkern/options.hpp"

namespace qkern {
namespace detail::inline QKERN_FLAGS {

struct PlainProduct {
  PlainWeights b;
  ExactProduct product;
};

inline PlainProduct checked_plain_product(const Checks& check, const QuantizeKernels& kernels,
                                          size_t m, size_t n, size_t k, std::span<const int8_t> a,
                                          float a_scale, std::span<const int8_t> b,
                                          std::span<const float> b_scales,
                                          std::span<const int32_t> bias, std::span<int32_t> out) {
  const size_t weights = check.product("n * k", n, k);
  const ExactProduct product = checked_product(check, m, n, k, a, a_scale, bias, out);
  b = check.at_least("b", b, weights);
  b_scales = check.at_least("b_scales", b_scales, n);
  check.apart("out", out.first(m * n), "b", b);
  check.apart("out", out.first(m * n), "b_scales", b_scales);
  check.scale_product("a_scale", a_scale, "b_scales", b_scales,
                      kernels.largest_magnitude(b_scales.data(), n));
  return {{b.data(), n, k, b_scales.data()}, product};
}

}  // namespace detail::inline QKERN_FLAGS

inline namespace QKERN_FLAGS {

/// The plain scalar loops.
inline void qgemm_i8(std::size_t m, std::size_t n, std::size_t k, std::span<const std::int8_t> a,
                     float a_scale, std::span<const std::int8_t> b, std::span<const float> b_scales,
                     std::span<const std::int32_t> bias, std::span<std::int32_t> out) {
  const detail::PlainProduct plain =
      detail::checked_plain_product(detail::Checks("qgemm_i8"), detail::reference::kQuantize, m, n,
                                    k, a, a_scale, b, b_scales, bias, out);
  if (n != 0) detail::multiply_by_outputs(plain.b, plain.product, detail::reference::dot);
}

/// The same result from the CPU's best kernels. Weights used more than once are faster packed.
inline void qgemm_i8_simd(std::size_t m, std::size_t n, std::size_t k,
                          std::span<const std::int8_t> a, float a_scale,
                          std::span<const std::int8_t> b, std::span<const float> b_scales,
                          std::span<const std::int32_t> bias, std::span<std::int32_t> out,
                          Options options = {}) {
  const detail::Checks check("qgemm_i8_simd");
  options = check.options(options);
  const detail::PlainProduct plain = detail::checked_plain_product(
      check, detail::quantize_kernels(options.isa), m, n, k, a, a_scale, b, b_scales, bias, out);
  detail::exact_product(plain.b, plain.product, options);
}

/// The same result from packed weights.
inline void qgemm_i8_simd(const Int8Weights& weights, std::span<const std::int8_t> a, float a_scale,
                          std::size_t m, std::span<const std::int32_t> bias,
                          std::span<std::int32_t> out, Options options = {}) {
  const detail::Checks check("qgemm_i8_simd");
  options = check.options(options);
  const detail::ExactProduct product =
      detail::checked_product(check, m, weights.rows(), weights.cols(), a, a_scale, bias, out);
  weights.check_product(check, "a_scale", a_scale, "out", out.first(m * weights.rows()));
  detail::exact_product(weights.panels(), product, options);
}

}  // namespace QKERN_FLAGS
}  // namespace qkern
