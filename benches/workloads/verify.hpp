// The checks that a result passes before it is timed. Each throws WrongResult, saying where.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include <qkern/format.hpp>
#include <qkern/options.hpp>

#include "workloads/shapes.hpp"

namespace qkern::bench {

class WrongResult : public std::runtime_error {
 public:
  explicit WrongResult(const std::string& what) : std::runtime_error("wrong result: " + what) {}
};

void require(bool holds, std::string_view expectation);

void require_equal(std::span<const std::uint8_t> actual, std::span<const std::uint8_t> expected,
                   std::string_view what);
void require_equal(std::span<const std::int32_t> actual, std::span<const std::int32_t> expected,
                   std::string_view what);
void require_equal(std::span<const float> actual, std::span<const float> expected,
                   std::string_view what);

/// The operands of qgemm_i8.
struct Int8Product {
  Shape shape{};
  std::span<const std::int8_t> a{};
  float a_scale = 1;
  std::span<const std::int8_t> b{};
  std::span<const float> b_scales{};
  std::span<const std::int32_t> bias{};
};

/// Requires the exact result: in every output of a small product, in a sample of a large one.
void check_int8_product(const Int8Product& product, std::span<const std::int32_t> out);

/// The operands of a product with f32 output.
struct FloatProduct {
  Shape shape{};
  std::span<const float> a{};
  /// Writes the k dequantized values of one weight row.
  std::function<void(std::size_t row, std::span<float> values)> weight_row{};
};

/// The accuracy that the library promises for a product.
struct Accuracy {
  Activations activations = Activations::f32;
  double relative_error = 1e-5;
};
inline constexpr Accuracy kF32Accuracy{};
inline constexpr Accuracy kInt8Accuracy{Activations::int8, 0.006};
inline constexpr Accuracy kInt8RowAccuracy{Activations::int8_row, 0.011};
inline constexpr Accuracy kBf16Accuracy{Activations::bf16, 0.002};

/// For the activations that a product really used.
constexpr Accuracy accuracy_of(Activations used) {
  constexpr std::array<Accuracy, all_activations.size()> kAll{kF32Accuracy, kInt8Accuracy,
                                                              kInt8RowAccuracy, kBf16Accuracy};
  return kAll.at(static_cast<std::size_t>(used));
}

/// Relative L2 error against double precision, sampled as for check_int8_product. Never throws
/// WrongResult, so it suits code that promises no accuracy.
double float_product_error(const FloatProduct& product, std::span<const float> out);

/// Returns that error, having held each output to an analytic bound and, where the sample is large
/// enough for the promise to apply, the error itself to `accuracy`.
double check_float_product(const FloatProduct& product, std::span<const float> out,
                           Accuracy accuracy);

/// Holds 4 rows by 64 columns to the analytic bound, and returns their relative error. That is
/// quick enough for every matrix of a model, and assumes nothing about the weights' distribution.
double spot_check_float_product(const FloatProduct& product, std::span<const float> out,
                                Activations activations);

/// Checks a layer norm or, with an empty `beta`, an RMS norm, over rows of gamma.size() values.
/// Returns the relative L2 error against double precision.
double check_norm(std::span<const float> x, std::span<const float> gamma,
                  std::span<const float> beta, float eps, std::span<const float> out);

}  // namespace qkern::bench
