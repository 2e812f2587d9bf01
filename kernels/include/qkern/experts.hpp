// Products in which each token picks its own matrices, as in a mixture of experts:
//
//   out[token, choice, rows] = a[token, cols] * experts[routing.experts[token, choice]]^T
#pragma once

#include <cstddef>
#include <span>

#include "qkern/activations.hpp"
#include "qkern/base/entries.hpp"
#include "qkern/options.hpp"
#include "qkern/weights.hpp"

#if !defined(QKERN_COMPILED)
#include "qkern/impl/expert_product.hpp"
#endif

namespace qkern {
namespace detail::inline QKERN_FLAGS {

inline Experts list_of(std::span<const Weights> experts) noexcept {
  return {experts.data(), experts.size(),
          [](const void* list, size_t index) noexcept -> const PackedMatrix& {
            return static_cast<const Weights*>(list)[index].packed();
          }};
}

}  // namespace detail::inline QKERN_FLAGS

inline namespace QKERN_FLAGS {

/// Writes out[m, routing.used, rows]: for each of `m` tokens, its row of `a` times each of the
/// `experts` that `routing` gives it. Throws std::invalid_argument, before it writes, if there are
/// no experts or they differ in format or shape, a choice is neither -1 nor one of them, a span is
/// short, `out` overlaps an input, or `options` are bad.
inline void matmul_experts(std::span<const Weights> experts, Routing routing, Strided a,
                           std::size_t m, std::span<float> out, Options options = {}) {
  detail::multiply_experts(detail::list_of(experts), routing, {a.values, m, a.stride}, out,
                           options);
}

/// The same for rows of `a` that follow one another.
inline void matmul_experts(std::span<const Weights> experts, Routing routing,
                           std::span<const float> a, std::size_t m, std::span<float> out,
                           Options options = {}) {
  matmul_experts(experts, routing, Strided(a, 0), m, out, options);
}

/// The same for quantized rows, with the bits of Activations::int8. It also throws unless `a` has
/// a row for each token, or with `routing.row_per_choice` for each choice.
inline void matmul_experts(std::span<const Weights> experts, Routing routing,
                           const QuantizedActivations& a, std::size_t m, std::span<float> out,
                           Options options = {}) {
  const detail::Checks check("matmul_experts");
  const std::size_t rows =
      check.product("m * routing.used", m, routing.row_per_choice ? routing.used : 1);
  if (a.rows() != rows)
    detail::fail_in(check.function(), "a has %zu rows, expected %zu", a.rows(), rows);
  detail::FloatInput input = a.input();
  input.m = m;
  detail::multiply_experts(detail::list_of(experts), routing, input, out, options);
}

/// The same for as many tokens as `a` has.
inline void matmul_experts(std::span<const Weights> experts, Routing routing,
                           const QuantizedActivations& a, std::span<float> out,
                           Options options = {}) {
  const std::size_t rows_per_token = routing.row_per_choice && routing.used != 0 ? routing.used : 1;
  matmul_experts(experts, routing, a, a.rows() / rows_per_token, out, options);
}

}  // namespace QKERN_FLAGS
}  // namespace qkern
