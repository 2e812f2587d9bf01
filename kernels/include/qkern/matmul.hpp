// Products of activations and weights in any format:
//
//   out[m, rows] (+)= scale * a[m, cols] * weights^T + bias
#pragma once

#include <cstddef>
#include <span>

#include "qkern/activations.hpp"
#include "qkern/base/entries.hpp"
#include "qkern/options.hpp"
#include "qkern/weights.hpp"

#if !defined(QKERN_COMPILED)
#include "qkern/impl/float_product.hpp"
#endif

namespace qkern {

/// One of several products of the same activations.
struct QKERN_VERSIONED Projection {
  const Weights& weights;
  std::span<float> out;
  Output output = {};
};

namespace detail::inline QKERN_FLAGS {

inline FloatTargets targets_of(std::span<const Projection> projections) noexcept {
  return {projections.data(), projections.size(), [](const void* list, size_t index) noexcept {
            const Projection& projection = static_cast<const Projection*>(list)[index];
            return FloatTarget{&projection.weights.packed(), projection.out, projection.output};
          }};
}

/// What int4_gemv, int4_gemm and int8_gemm do.
inline void scaled_product(const ProductNames& names, const Weights& weights,
                           std::span<const float> a, float a_scale, size_t m, std::span<float> out,
                           const Options& options) {
  const Projection only{weights, out, {.scale = a_scale}};
  multiply(names, targets_of({&only, 1}), {a, m}, options);
}

}  // namespace detail::inline QKERN_FLAGS

inline namespace QKERN_FLAGS {

/// Multiplies a[m, cols] by each of `projections` in one parallel step, as for Q, K and V. With
/// int8 activations each gets the bits that it would alone. Every matmul throws
/// std::invalid_argument, before it writes, for a span that is short, an output that overlaps
/// anything else, a scale that is not finite, matrices of different cols(), or bad `options`.
inline void matmul(std::span<const Projection> projections, Strided a, std::size_t m,
                   Options options = {}) {
  detail::multiply({"matmul"}, detail::targets_of(projections), {a.values, m, a.stride}, options);
}

/// The same for rows of `a` that follow one another.
inline void matmul(std::span<const Projection> projections, std::span<const float> a, std::size_t m,
                   Options options = {}) {
  matmul(projections, Strided(a, 0), m, options);
}

/// The same for the rows that `a` holds. It gives the bits of Activations::int8, whatever
/// `options.activations` is, and also throws if `a` is a view and the weights are in a float
/// format.
inline void matmul(std::span<const Projection> projections, const QuantizedActivations& a,
                   Options options = {}) {
  detail::multiply({"matmul"}, detail::targets_of(projections), a.input(), options);
}

/// The same three for one matrix: out[m, rows] from a[m, cols] and `weights`, as `output` says.
inline void matmul(const Weights& weights, Strided a, std::size_t m, std::span<float> out,
                   Output output = {}, Options options = {}) {
  const Projection only{weights, out, output};
  matmul(std::span(&only, 1), a, m, options);
}

inline void matmul(const Weights& weights, std::span<const float> a, std::size_t m,
                   std::span<float> out, Output output = {}, Options options = {}) {
  matmul(weights, Strided(a, 0), m, out, output, options);
}

inline void matmul(const Weights& weights, const QuantizedActivations& a, std::span<float> out,
                   Output output = {}, Options options = {}) {
  const Projection only{weights, out, output};
  matmul(std::span(&only, 1), a, options);
}

}  // namespace QKERN_FLAGS
}  // namespace qkern
