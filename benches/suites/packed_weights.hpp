// What the groups need of the weight classes, whichever they are given.
#pragma once

#include <cstddef>
#include <memory_resource>
#include <span>
#include <string>
#include <type_traits>

#include <qkern/int4.hpp>
#include <qkern/int8.hpp>
#include <qkern/matmul.hpp>

#include "workloads/data.hpp"
#include "workloads/roofline.hpp"
#include "workloads/verify.hpp"

namespace qkern::bench {

/// Requires a sample of the rows to be what the reference tier makes of `values`.
template <class Weights>
void check_packed(const Weights& weights, std::span<const float> values) {
  constexpr std::size_t kRowsChecked = 64;
  const Options reference{.threads = 1, .isa = Isa::reference};
  const std::size_t cols = weights.cols();
  Buffer<float> actual(cols);
  Buffer<float> expected(cols);
  for (const std::size_t row : sample_indices(weights.rows(), kRowsChecked, 1)) {
    weights.dequantize_row(row, actual);
    Weights::from_f32(values.subspan(row * cols, cols), 1, cols, reference)
        .dequantize_row(0, expected);
    require_equal(actual, expected, "weight row " + std::to_string(row));
  }
}

template <class Weights>
Weights verified_weights(std::span<const float> values, std::size_t rows, std::size_t cols,
                         Options options,
                         std::pmr::memory_resource* memory = std::pmr::get_default_resource()) {
  Weights weights = Weights::from_f32(values, rows, cols, options, memory);
  check_packed(weights, values);
  return weights;
}

/// out[m,n] = a[m,k] * W^T
template <class Weights>
void multiply(const Weights& weights, std::span<const float> a, std::span<float> out,
              Options options) {
  const std::size_t m = a.size() / weights.cols();
  if constexpr (std::is_same_v<Weights, Int8Weights>) {
    int8_gemm(weights, a, 1, m, out, options);
  } else if constexpr (std::is_same_v<Weights, qkern::Weights>) {
    matmul(weights, a, m, out, {}, options);
  } else if (m == 1) {
    int4_gemv(weights, a, 1, out, options);
  } else {
    int4_gemm(weights, a, 1, m, out, options);
  }
}

/// Checks the result of multiply() and returns its relative error.
template <class Weights>
double check_product(const Weights& weights, std::span<const float> a, std::span<const float> out,
                     Activations activations) {
  const FloatProduct product{
      .shape = {a.size() / weights.cols(), weights.rows(), weights.cols()},
      .a = a,
      .weight_row = [&](std::size_t row, std::span<float> to) { weights.dequantize_row(row, to); }};
  return check_float_product(product, out, accuracy_of(activations));
}

template <class Weights>
constexpr Multiplier multiplier_of(Activations activations) {
  if (activations == Activations::f32) return Multiplier::f32;
  return std::is_same_v<Weights, Int8Weights> ? Multiplier::int8 : Multiplier::int4;
}

/// Everything that multiply() reads or writes.
template <class Weights>
Work product_work(Shape shape) {
  return {shape.operations(),
          Weights::bytes_needed(shape.n, shape.k) + shape.m * (shape.k + shape.n) * sizeof(float)};
}

}  // namespace qkern::bench
