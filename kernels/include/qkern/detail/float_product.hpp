// The checks and dispatch that int4_gemv, int4_gemm and int8_gemm share.
#pragma once

#include <span>

#include "qkern/detail/driver.hpp"
#include "qkern/detail/packed_matrix.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

/// What the public function calls its arguments.
struct ProductNames {
  const char* function;
  const char* a = "a";
  const char* a_scale = "a_scale";
  const char* out = "out";
};

template <class Format>
void float_product(const ProductNames& names, const PackedMatrix<Format>& weights,
                   std::span<const float> a, float a_scale, size_t m, std::span<float> out,
                   Options options) {
  const Checks check(names.function);
  options = check.options(options);
  const size_t inputs = check.product("m * cols", m, weights.cols());
  const size_t outputs = check.product("m * rows", m, weights.rows());
  a = check.at_least(names.a, a, inputs);
  out = check.at_least(names.out, out, outputs);
  check.apart(names.out, out, names.a, a);
  weights.check_product(check, names.a_scale, a_scale, names.out, out);
  if (out.empty()) return;

  if (options.isa == Isa::reference) {
    reference::float_product(weights.panels(), a.data(), a_scale, m, options.activations,
                             out.data());
    return;
  }
  const FloatProductKernels& kernels = float_product_kernels<Format>(options.isa);
  const Product<float, float> product{a.data(), m, a_scale, nullptr, out.data(), weights.rows()};
  Driver(options.activations == Activations::int8 ? kernels.int8 : kernels.f32, kernels.finish,
         weights.panels(), product)
      .run(options.threads);
}

}  // namespace qkern::detail::inline QKERN_FLAGS
