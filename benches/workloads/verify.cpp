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

Sample widened(Sample sample, const Shape& shape) {
  const bool whole =
      sample.weights >= kPool.weights && shape.operations() <= kOperationsCheckedWhole;
  return whole ? Sample{shape.m, shape.n} : sample;
}

class RelativeError {
 public:
  void add(double actual, double expected) {
    squared_error_ += (actual - expected) * (actual - expected);
    squared_size_ += expected * expected;
  }
  [[nodiscard]] double value(double least_squared_size = 0) const {
    const double size = std::max(squared_size_, least_squared_size);
    return std::sqrt(size > 0 ? squared_error_ / size : squared_error_);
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
  const Sample sample = widened(kPool, product.shape);
  const std::vector<std::size_t> rows = sample_indices(product.shape.m, sample.tokens, 1);
  for (const std::size_t column : sample_indices(product.shape.n, sample.weights, 2)) {
    for (const std::size_t row : rows) {
      const std::int32_t expected = exact_output(product, row, column);
      const std::int32_t actual = out[row * product.shape.n + column];
      if (actual == expected) continue;
      throw WrongResult(
          fmt::format("out[{}, {}] is {}, expected {}", row, column, actual, expected));
    }
  }
}

Oracle::Oracle(const FloatProduct& product, Sample sample)
    : shape_(product.shape),
      row_period_(product.distinct_tokens),
      column_period_(product.distinct_weights) {
  const std::size_t k = shape_.k;
  sample = widened(sample, shape_);
  is_pool_ = sample.tokens >= kPool.tokens && std::min(row_period_, shape_.m) >= kPool.tokens &&
             shape_.n >= kPool.weights;
  const auto token = [&](std::size_t row) { return product.a.subspan(row * k, k); };
  std::vector<Expected> by_row;  // for weights with a norm of 1
  for (const std::size_t row : sample_indices(row_period_, sample.tokens, 1)) {
    const auto [least, most] = std::ranges::minmax(token(row));
    by_row.push_back({row, 0, 0, std::sqrt(dot(token(row), token(row)) / static_cast<double>(k)),
                      std::max(-least, most) / 127.0});
  }
  std::vector<float> weights(k);
  const std::vector<std::size_t> columns = sample_indices(column_period_, sample.weights, 2);
  columns_ = columns.size();
  for (const std::size_t column : columns) {
    product.weight_row(column, weights);
    const double norm = std::sqrt(dot(weights, weights));
    for (const Expected& unit : by_row) {
      expected_.push_back({unit.row, column, dot(token(unit.row), weights), unit.typical * norm,
                           unit.step_of_int8 * norm});
    }
  }
}

double Oracle::check(const Output& out, Accuracy accuracy) const {
  // Rounding in f32 stays far below 1e-5 of the product of the norms. Quantizing adds independent
  // uniform errors of at most half a step, whose weighted sum passes 7 deviations less than once in
  // 1e10 outputs; no step of bf16 is larger than that of int8. With no promise, an output gets ten
  // deviations of the most error allowed, since one bad edge would vanish in the whole.
  const double of_typical = accuracy.promised_for ? 1e-5 * std::sqrt(static_cast<double>(shape_.k))
                                                  : 10 * accuracy.relative_error;
  const double of_step = accuracy.promised_for.value_or(Activations::f32) == Activations::f32
                             ? 0
                             : 7 / std::sqrt(12.0);
  RelativeError sum;
  double squared_typical = 0;
  std::string stray;
  for (const Expected& each : expected_) {
    const double allowed = of_typical * each.typical + of_step * each.step_of_int8;
    for (std::size_t row = each.row; row < shape_.m; row += row_period_) {
      for (std::size_t column = each.column; column < shape_.n; column += column_period_) {
        const double actual = out(row, column);
        sum.add(actual, each.value);
        squared_typical += each.typical * each.typical;
        if (std::abs(actual - each.value) <= allowed || !stray.empty()) continue;
        stray = fmt::format("out[{}, {}] is {:.7g}, expected {:.7g} within {:.2g}", row, column,
                            actual, each.value, allowed);
      }
    }
  }
  // A handful of outputs can all be near zero by chance.
  const double error = sum.value(accuracy.promised_for ? 0 : squared_typical / 4);
  if ((is_pool_ || !accuracy.promised_for) && !(error <= accuracy.relative_error)) {
    throw WrongResult(fmt::format("the error is {:.3g}%, over {:g}%{}{}", 100 * error,
                                  100 * accuracy.relative_error, stray.empty() ? "" : "; ", stray));
  }
  if (!stray.empty()) throw WrongResult(stray);
  return error;
}

double Oracle::check(std::span<const float> out, Accuracy accuracy) const {
  return check([&](std::size_t row, std::size_t column) { return out[row * shape_.n + column]; },
               accuracy);
}

void Oracle::require_no_gain(std::span<const float> out, double most_loss) const {
  constexpr std::size_t kFewestColumns = 16;
  constexpr double kMostGain = 0.002;
  double size = 0;
  double along = 0;
  double squared_error = 0;
  for (const Expected& each : expected_) {
    const double error = out[each.row * shape_.n + each.column] - each.value;
    size += each.value * each.value;
    along += error * each.value;
    squared_error += error * error;
  }
  if (columns_ < kFewestColumns || size == 0) return;
  const double gain = along / size;
  const double scatter = std::sqrt(std::max(squared_error / size - gain * gain, 0.0));
  const double limit = std::max(kMostGain, gain < 0 ? most_loss : 0);
  if (std::abs(gain) <= limit + 5 * scatter / std::sqrt(static_cast<double>(columns_))) return;
  throw WrongResult(fmt::format("the outputs are {:.2g}% too {}", 100 * std::abs(gain),
                                gain > 0 ? "large" : "small"));
}

double check_product(const Weights& weights, std::span<const float> a, std::size_t m,
                     std::span<const float> out, Options options, Sample sample) {
  const FloatProduct product{
      .shape = {m, weights.rows(), weights.cols()},
      .a = a,
      .weight_row = [&](std::size_t row, std::span<float> to) { weights.dequantize_row(row, to); }};
  const Activations used = activations_used(weights.format(), weights.cols(), options);
  return Oracle(product, sample).check(out, accuracy_of(used));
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
