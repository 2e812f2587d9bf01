// The checks that a result passes before it is timed. Each throws WrongResult, saying where.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <qkern/weights.hpp>

#include "support/row_name.hpp"

namespace qkern::bench {

class WrongResult : public std::runtime_error {
 public:
  explicit WrongResult(const std::string& cause) : std::runtime_error(kPrefix + cause) {}

  /// The same, with words such as "after it was timed, " before the cause.
  [[nodiscard]] WrongResult where(const std::string& words) const {
    return WrongResult(words + (what() + std::string_view(kPrefix).size()));
  }

 private:
  static constexpr const char* kPrefix = "wrong result: ";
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
  // Later rows of `a`, and of the weights, repeat these, and need not be there.
  std::size_t distinct_tokens = shape.m;
  std::size_t distinct_weights = shape.n;
};

struct Accuracy {
  double relative_error = 1e-5;  ///< The most, in L2 norms.
  /// Set where the library promises this accuracy. Each output then has an analytic bound, and the
  /// relative error counts from 64 by 256 outputs on. Otherwise it counts for any size.
  std::optional<Activations> promised_for{};
};

/// The library's promise for the activations that a product really used.
constexpr Accuracy accuracy_of(Activations used) {
  constexpr std::array<double, all_activations.size()> kErrors{1e-5, 0.006, 0.011, 0.002};
  return {kErrors.at(static_cast<std::size_t>(used)), used};
}

/// How many distinct rows of activations and of weights are compared, at most.
struct Sample {
  std::size_t tokens;
  std::size_t weights;
};
/// The size for which the library's promise is made. A small product is checked whole.
inline constexpr Sample kPool{64, 256};
/// Quick enough for every matrix of a model, and assumes nothing about the weights' distribution.
inline constexpr Sample kSpot{4, 64};

/// What a product should give, in double precision.
class Oracle {
 public:
  using Output = std::function<double(std::size_t row, std::size_t column)>;

  explicit Oracle(const FloatProduct& product, Sample sample = kPool);

  /// Holds the outputs to `accuracy`, one by one and together, and returns their relative error.
  double check(const Output& out, Accuracy accuracy) const;
  double check(std::span<const float> out, Accuracy accuracy) const;

  /// Requires that they are not all too large or too small, which no rounding would explain.
  /// `most_loss` is the share by which rounding toward zero may have made them smaller.
  void require_no_gain(std::span<const float> out, double most_loss) const;

 private:
  struct Expected {
    std::size_t row;
    std::size_t column;
    double value;
    double typical;       // The size of such a sum, had its signs been random.
    double step_of_int8;  // A step of the largest activation, times the norm of the weights.
  };

  Shape shape_;
  std::size_t row_period_;
  std::size_t column_period_;
  std::size_t columns_;
  bool is_pool_;
  std::vector<Expected> expected_;
};

/// Checks `out` = `a` times `weights`, by what the library promises for a call with `options`.
double check_product(const Weights& weights, std::span<const float> a, std::size_t m,
                     std::span<const float> out, Options options, Sample sample = kPool);

/// Checks a layer norm or, with an empty `beta`, an RMS norm, over rows of gamma.size() values.
/// Returns the relative L2 error against double precision.
double check_norm(std::span<const float> x, std::span<const float> gamma,
                  std::span<const float> beta, float eps, std::span<const float> out);

}  // namespace qkern::bench
