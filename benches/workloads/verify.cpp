// These oracles share no code with the library, so they also hold its reference tier to account.
#include "workloads/verify.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "workloads/data.hpp"

namespace qkern::bench {
namespace {

// The library's error limits are promised for a pool of this many rows by this many columns.
constexpr std::size_t kPoolRows = 64;
constexpr std::size_t kPoolColumns = 256;
constexpr std::uint64_t kOperationsCheckedWhole = std::uint64_t{1} << 26;

template <class T>
void require_same(std::span<const T> actual, std::span<const T> expected, std::string_view what) {
  if (actual.size() != expected.size()) {
    throw WrongResult(
        fmt::format("{} has {} values, expected {}", what, actual.size(), expected.size()));
  }
  const auto [got, wanted] = std::ranges::mismatch(actual, expected);
  if (got == actual.end()) return;
  throw WrongResult(
      fmt::format("{}[{}] is {}, expected {}", what, got - actual.begin(), *got, *wanted));
}

struct OutputSample {
  explicit OutputSample(const Shape& shape) {
    const bool whole = shape.operations() <= kOperationsCheckedWhole;
    rows = sample_indices(shape.m, whole ? shape.m : kPoolRows, 1);
    columns = sample_indices(shape.n, whole ? shape.n : kPoolColumns, 2);
  }
  OutputSample(const Shape& shape, std::size_t most_rows, std::size_t most_columns)
      : rows(sample_indices(shape.m, most_rows, 1)),
        columns(sample_indices(shape.n, most_columns, 2)) {}

  std::vector<std::size_t> rows;
  std::vector<std::size_t> columns;
};

class RelativeError {
 public:
  void add(double actual, double expected) {
    squared_error_ += (actual - expected) * (actual - expected);
    squared_size_ += expected * expected;
  }
  [[nodiscard]] double value() const {
    return std::sqrt(squared_size_ > 0 ? squared_error_ / squared_size_ : squared_error_);
  }

 private:
  double squared_error_ = 0;
  double squared_size_ = 0;
};

double dot(std::span<const float> x, std::span<const float> y) {
  return std::transform_reduce(x.begin(), x.end(), y.begin(), 0.0, std::plus{},
                               [](double left, double right) { return left * right; });
}

std::int32_t exact_output(const Int8Product& product, std::size_t row, std::size_t column) {
  const std::size_t k = product.shape.k;
  const auto a = product.a.subspan(row * k, k);
  const auto b = product.b.subspan(column * k, k);
  const auto sum = std::transform_reduce(a.begin(), a.end(), b.begin(), std::int64_t{0});
  const float scale = product.a_scale * product.b_scales[column];
  const double bias = product.bias.empty() ? 0 : product.bias[column];
  const double value = std::round(static_cast<double>(sum) * scale) + bias;
  using Limits = std::numeric_limits<std::int32_t>;
  return static_cast<std::int32_t>(std::clamp<double>(value, Limits::min(), Limits::max()));
}

// An output may be off by this much for each unit of its weight row's L2 norm. Rounding in f32
// stays far below 1e-5 of the product of the norms. Quantizing adds independent uniform errors of
// at most half a step, whose weighted sum passes 7 deviations less than once in 1e10 outputs.
// No step of bf16 is larger than that of int8.
double error_allowance(std::span<const float> a, Activations activations) {
  const double rounding = 1e-5 * std::sqrt(dot(a, a));
  if (activations == Activations::f32) return rounding;
  double largest = 0;
  for (const float value : a) largest = std::max<double>(largest, std::abs(value));
  return rounding + 7 * (largest / 127) / std::sqrt(12.0);
}

// `allowances` has an entry for each sampled row, or is empty to check nothing.
double compare_sample(const FloatProduct& product, std::span<const float> out,
                      const OutputSample& sample, const std::vector<double>& allowances) {
  const auto [m, n, k] = product.shape;
  std::vector<float> weights(k);
  RelativeError error;
  for (const std::size_t column : sample.columns) {
    product.weight_row(column, weights);
    const double norm = std::sqrt(dot(weights, weights));
    for (std::size_t i = 0; i < sample.rows.size(); ++i) {
      const std::size_t row = sample.rows[i];
      const double expected = dot(product.a.subspan(row * k, k), weights);
      const double actual = out[row * n + column];
      error.add(actual, expected);
      if (allowances.empty() || std::abs(actual - expected) <= allowances[i] * norm) continue;
      throw WrongResult(fmt::format("out[{}, {}] is {:.7g}, expected {:.7g} within {:.2g}", row,
                                    column, actual, expected, allowances[i] * norm));
    }
  }
  return error.value();
}

double check_sample(const FloatProduct& product, std::span<const float> out,
                    const OutputSample& sample, Activations activations) {
  const std::size_t k = product.shape.k;
  std::vector<double> allowances(sample.rows.size());
  std::ranges::transform(sample.rows, allowances.begin(), [&](std::size_t row) {
    return error_allowance(product.a.subspan(row * k, k), activations);
  });
  return compare_sample(product, out, sample, allowances);
}

}  // namespace

void require(bool holds, std::string_view expectation) {
  if (!holds) throw WrongResult(fmt::format("expected {}", expectation));
}

void require_equal(std::span<const std::uint8_t> actual, std::span<const std::uint8_t> expected,
                   std::string_view what) {
  require_same(actual, expected, what);
}

void require_equal(std::span<const std::int32_t> actual, std::span<const std::int32_t> expected,
                   std::string_view what) {
  require_same(actual, expected, what);
}

void require_equal(std::span<const float> actual, std::span<const float> expected,
                   std::string_view what) {
  require_same(actual, expected, what);
}

void check_int8_product(const Int8Product& product, std::span<const std::int32_t> out) {
  const OutputSample sample(product.shape);
  for (const std::size_t column : sample.columns) {
    for (const std::size_t row : sample.rows) {
      const std::int32_t expected = exact_output(product, row, column);
      const std::int32_t actual = out[row * product.shape.n + column];
      if (actual == expected) continue;
      throw WrongResult(
          fmt::format("out[{}, {}] is {}, expected {}", row, column, actual, expected));
    }
  }
}

double float_product_error(const FloatProduct& product, std::span<const float> out) {
  return compare_sample(product, out, OutputSample(product.shape), {});
}

double check_float_product(const FloatProduct& product, std::span<const float> out,
                           Accuracy accuracy) {
  const OutputSample sample(product.shape);
  const double error = check_sample(product, out, sample, accuracy.activations);
  const bool pooled = sample.rows.size() >= kPoolRows && sample.columns.size() >= kPoolColumns;
  if (pooled && error > accuracy.relative_error) {
    throw WrongResult(fmt::format("the relative error is {:.3g}, over the limit of {:.3g}", error,
                                  accuracy.relative_error));
  }
  return error;
}

double spot_check_float_product(const FloatProduct& product, std::span<const float> out,
                                Activations activations) {
  return check_sample(product, out, OutputSample(product.shape, 4, 64), activations);
}

double check_norm(std::span<const float> x, std::span<const float> gamma,
                  std::span<const float> beta, float eps, std::span<const float> out) {
  const std::size_t width = gamma.size();
  const auto count = static_cast<double>(width);
  RelativeError error;
  for (std::size_t start = 0; start < x.size(); start += width) {
    const auto row = x.subspan(start, width);
    const double mean = beta.empty() ? 0 : std::accumulate(row.begin(), row.end(), 0.0) / count;
    double squares = 0;
    for (const float value : row) squares += (value - mean) * (value - mean);
    const double deviation = std::sqrt(squares / count + eps);
    for (std::size_t i = 0; i < width; ++i) {
      const double expected = gamma[i] * (row[i] - mean) / deviation + (beta.empty() ? 0 : beta[i]);
      const double actual = out[start + i];
      error.add(actual, expected);
      if (std::abs(actual - expected) <= 1e-4 * (1 + std::abs(expected))) continue;
      throw WrongResult(
          fmt::format("out[{}] is {:.7g}, expected {:.7g}", start + i, actual, expected));
    }
  }
  return error.value();
}

}  // namespace qkern::bench
