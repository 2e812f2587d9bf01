#include "workloads/core_workloads.hpp"

#include <qkern/int4.hpp>
#include <qkern/qgemm.hpp>

namespace qkern::bench {

void simd_product(std::size_t m, std::size_t n, std::size_t k, std::span<const std::int8_t> a,
                  float a_scale, std::span<const std::int8_t> b, std::span<const float> b_scales,
                  std::span<const std::int32_t> bias, std::span<std::int32_t> out) {
  qgemm_i8_simd(m, n, k, a, a_scale, b, b_scales, bias, out, kOneThread);
}

Int8Operands Int8Operands::ramp(Shape shape) {
  constexpr float kScale = 1.0F / 128;
  return {.shape = shape,
          .a = ramp8(shape.m * shape.k),
          .a_scale = kScale,
          .b = ramp8(shape.n * shape.k),
          .b_scales = Buffer<float>(shape.n, kScale),
          .bias = {},
          .out = Buffer<std::int32_t>(shape.m * shape.n)};
}

Int8Operands Int8Operands::random(Shape shape) {
  const Buffer<std::int8_t> bias = random_int8(shape.n, 4);
  return {.shape = shape,
          .a = random_int8(shape.m * shape.k, 1),
          .a_scale = 1.25F,
          .b = random_int8(shape.n * shape.k, 2),
          .b_scales = random_uniform(shape.n, 3, 0.8F, 1.6F),
          .bias = {bias.begin(), bias.end()},
          .out = Buffer<std::int32_t>(shape.m * shape.n)};
}

Work int8_product_work(Shape shape) {
  const auto [m, n, k] = shape;
  return {shape.operations(), m * k + n * k + n * sizeof(float) + m * n * sizeof(std::int32_t)};
}

void check_quantized(std::span<const float> values, std::span<const std::uint8_t> packed,
                     float scale) {
  Buffer<std::uint8_t> expected(packed.size());
  const float expected_scale = quantize_f32_to_int4(values, expected, {.isa = Isa::reference});
  require_equal(std::span(&scale, 1), std::span(&expected_scale, 1), "scale");
  require_equal(packed, expected, "packed");
}

NormOperands NormOperands::fixed(Norm norm, std::size_t width) {
  return {.x = line(width),
          .gamma = Buffer<float>(width, 1),
          .beta = Buffer<float>(norm == Norm::layer ? width : 0),
          .out = Buffer<float>(width)};
}

NormOperands NormOperands::random(Norm norm, std::size_t rows, std::size_t width) {
  return {.x = random_uniform(rows * width, 1, -2, 3),
          .gamma = random_uniform(width, 2, 0.5F, 1.5F),
          .beta = random_normal(norm == Norm::layer ? width : 0, 3),
          .out = Buffer<float>(rows * width)};
}

Work norm_work(Norm norm, std::size_t rows, std::size_t width) {
  // For each value, one multiply-add towards the variance and one for the output.
  const std::size_t parameters = norm == Norm::layer ? 2 : 1;
  return {4 * rows * width, (2 * rows + parameters) * width * sizeof(float)};
}

}  // namespace qkern::bench
