// Workloads on the core groups' fixed inputs. Those inputs repeat, so they cannot prove a kernel
// right: each workload checks its kernel on seeded random data first.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>

#include "harness/row.hpp"
#include "workloads/data.hpp"
#include "workloads/roofline.hpp"
#include "workloads/verify.hpp"

namespace qkern::bench {

inline constexpr Options kOneThread{.threads = 1};
inline constexpr float kNormEps = 1e-5F;

/// The nine-argument qgemm_i8_simd on one thread.
void simd_product(std::size_t m, std::size_t n, std::size_t k, std::span<const std::int8_t> a,
                  float a_scale, std::span<const std::int8_t> b, std::span<const float> b_scales,
                  std::span<const std::int32_t> bias, std::span<std::int32_t> out);

/// The arguments of one int8 product, with their storage.
struct Int8Operands {
  /// ramp8 on both sides, every scale 1/128, no bias.
  static Int8Operands ramp(Shape shape);
  /// With a bias, and with scales near 1 so that rounding hides no error in a sum.
  static Int8Operands random(Shape shape);

  /// Calls a kernel with the nine arguments of qgemm_i8.
  template <class Kernel>
  void multiply(Kernel kernel) {
    kernel(shape.m, shape.n, shape.k, a, a_scale, b, b_scales, bias, out);
  }
  void check() const { check_int8_product({shape, a, a_scale, b, b_scales, bias}, out); }

  Shape shape;
  Buffer<std::int8_t> a;
  float a_scale;
  Buffer<std::int8_t> b;
  Buffer<float> b_scales;
  Buffer<std::int32_t> bias;
  Buffer<std::int32_t> out;
};

/// Returns the ramp operands, once `kernel` is exact on those and on random ones.
template <class Kernel>
Int8Operands verified_int8_operands(Shape shape, Kernel kernel) {
  Int8Operands random = Int8Operands::random(shape);
  random.multiply(kernel);
  random.check();
  Int8Operands ramp = Int8Operands::ramp(shape);
  ramp.multiply(kernel);
  ramp.check();
  return ramp;
}

/// Everything that an int8 product reads or writes.
Work int8_product_work(Shape shape);

template <class Kernel>
Row int8_product_row(const std::string& name, Shape shape, Kernel kernel) {
  return {.name = name,
          .work = {.operations = shape.operations()},
          .floor = roofline(int8_product_work(shape), Multiplier::int8),
          .prepare = [=] {
            auto step = [kernel, operands = verified_int8_operands(shape, kernel)]() mutable {
              operands.multiply(kernel);
            };
            return Workload{.loop = repeat(std::move(step)), .error = 0};
          }};
}

/// Requires `packed` and `scale` to be the reference tier's quantization of `values`.
void check_quantized(std::span<const float> values, std::span<const std::uint8_t> packed,
                     float scale);

/// `quantize(values, packed)` returns the scale.
template <class Quantize>
Row quantize_row(const std::string& name, std::size_t count, Quantize quantize) {
  return {.name = name, .work = {.operations = count}, .prepare = [=] {
            Buffer<std::uint8_t> packed((count + 1) / 2);
            for (const Buffer<float>& values : {random_normal(count, 1), line(count)}) {
              const float scale = quantize(values, packed);
              check_quantized(values, packed, scale);
            }
            auto step = [quantize, packed, values = line(count)]() mutable {
              return quantize(values, packed);
            };
            return Workload{.loop = repeat(std::move(step)), .error = 0};
          }};
}

enum class Norm { layer, rms };

/// The arguments of a norm over rows, with their storage. An RMS norm has no beta.
struct NormOperands {
  /// One row of line(width), gamma 1, beta 0.
  static NormOperands fixed(Norm norm, std::size_t width);
  static NormOperands random(Norm norm, std::size_t rows, std::size_t width);

  [[nodiscard]] double check() const { return check_norm(x, gamma, beta, kNormEps, out); }

  Buffer<float> x;
  Buffer<float> gamma;
  Buffer<float> beta;
  Buffer<float> out;
};

/// The least that a norm computes, and everything that it reads or writes.
Work norm_work(Norm norm, std::size_t rows, std::size_t width);

/// `normalize` takes the NormOperands.
template <class Normalize>
Row norm_row(const std::string& name, Norm norm, std::size_t width, Normalize normalize) {
  return {.name = name,
          .work = {.operations = width},
          .floor = roofline(norm_work(norm, 1, width), Multiplier::f32),
          .prepare = [=] {
            NormOperands random = NormOperands::random(norm, 1, width);
            NormOperands fixed = NormOperands::fixed(norm, width);
            normalize(random);
            normalize(fixed);
            const double error = std::max(random.check(), fixed.check());
            return Workload{.loop = repeat([normalize, fixed]() mutable { normalize(fixed); }),
                            .error = error};
          }};
}

}  // namespace qkern::bench
