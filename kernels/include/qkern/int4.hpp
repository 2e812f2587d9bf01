// Products of f32 activations and int4 weights.
#pragma once

#include <cstddef>
#include <span>

#include "qkern/block_int4_weights.hpp"
#include "qkern/int4_weights.hpp"
#include "qkern/matmul.hpp"
#include "qkern/nibbles.hpp"
#include "qkern/options.hpp"

namespace qkern::inline QKERN_FLAGS {

/// y[rows] = x_scale * weights * x[cols], for either class of `weights`. Throws as matmul does.
inline void int4_gemv(const Int4Weights& weights, std::span<const float> x, float x_scale,
                      std::span<float> y, Options options = {}) {
  detail::scaled_product({"int4_gemv", "x", "x_scale", "y"}, weights, x, x_scale, 1, y, options);
}

inline void int4_gemv(const BlockInt4Weights& weights, std::span<const float> x, float x_scale,
                      std::span<float> y, Options options = {}) {
  detail::scaled_product({"int4_gemv", "x", "x_scale", "y"}, weights, x, x_scale, 1, y, options);
}

/// out[m, rows] = a_scale * a[m, cols] * weights^T, for either class. Throws as matmul does.
inline void int4_gemm(const Int4Weights& weights, std::span<const float> a, float a_scale,
                      std::size_t m, std::span<float> out, Options options = {}) {
  detail::scaled_product({"int4_gemm", "a", "a_scale"}, weights, a, a_scale, m, out, options);
}

inline void int4_gemm(const BlockInt4Weights& weights, std::span<const float> a, float a_scale,
                      std::size_t m, std::span<float> out, Options options = {}) {
  detail::scaled_product({"int4_gemm", "a", "a_scale"}, weights, a, a_scale, m, out, options);
}

}  // namespace qkern::inline QKERN_FLAGS
