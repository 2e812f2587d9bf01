// Exact int8 matrix products. For a[m, k] and b[n, k], both row-major:
//
//   out[i, j] = clamp(round(dot(a[i], b[j]) * (a_scale * b_scales[j])) + bias[j])
//
// The result has the same bits on every instruction set and thread count. An empty bias means none.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "qkern/base/entries.hpp"
#include "qkern/int8.hpp"
#include "qkern/options.hpp"

#if !defined(QKERN_COMPILED)
#include "qkern/impl/exact_product.hpp"
#endif

namespace qkern::inline QKERN_FLAGS {

/// Writes out[m, n] by plain scalar loops, from a[m, k], b[n, k], and n each of `b_scales` and
/// `bias`. Throws std::invalid_argument if a span is short, `out` overlaps another, or a product of
/// `a_scale` and a scale is not finite.
inline void qgemm_i8(std::size_t m, std::size_t n, std::size_t k, std::span<const std::int8_t> a,
                     float a_scale, std::span<const std::int8_t> b, std::span<const float> b_scales,
                     std::span<const std::int32_t> bias, std::span<std::int32_t> out) {
  detail::multiply_exactly("qgemm_i8", {b, b_scales, n, k}, {a, a_scale, m, bias, out},
                           {.isa = Isa::reference});
}

/// The same result and errors, from the kernels that `options` choose. Weights used more than once
/// are faster packed.
inline void qgemm_i8_simd(std::size_t m, std::size_t n, std::size_t k,
                          std::span<const std::int8_t> a, float a_scale,
                          std::span<const std::int8_t> b, std::span<const float> b_scales,
                          std::span<const std::int32_t> bias, std::span<std::int32_t> out,
                          Options options = {}) {
  detail::multiply_exactly("qgemm_i8_simd", {b, b_scales, n, k}, {a, a_scale, m, bias, out},
                           options);
}

/// The same, with `weights` in place of b, b_scales, n and k.
inline void qgemm_i8_simd(const Int8Weights& weights, std::span<const std::int8_t> a, float a_scale,
                          std::size_t m, std::span<const std::int32_t> bias,
                          std::span<std::int32_t> out, Options options = {}) {
  const Weights& held = weights;
  detail::multiply_exactly("qgemm_i8_simd", held.packed(), {a, a_scale, m, bias, out}, options);
}

}  // namespace qkern::inline QKERN_FLAGS
