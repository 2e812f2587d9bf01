#include "peers/operands.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "workloads/data.hpp"
#include "workloads/verify.hpp"

namespace qkern::bench::versus {
namespace {

// A prime, so that no mistake in a tile's index lands on an equal row.
constexpr std::size_t kDistinctTokens = 13;
constexpr std::size_t kMostCheckedRows = 128;
constexpr std::size_t kOutlierSpacing = 64;
constexpr std::uint32_t kPoison = 0x7FC0'DEAD;  // a NaN

bool is_poison(float value) {
  return std::bit_cast<std::uint32_t>(value) == kPoison;
}

double sum_of_products(std::span<const float> x, std::span<const float> y) {
  return std::transform_reduce(x.begin(), x.end(), y.begin(), 0.0, std::plus{},
                               [](double left, double right) { return left * right; });
}

// 30 to 60 times the rest: a fixed scale or a narrow sum fails on them, and one scale a row passes.
void add_outliers(std::span<float> row, std::size_t seed) {
  const Buffer<float> sizes = random_uniform(row.size() / kOutlierSpacing + 1, seed, -30, 30);
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    row[(i * kOutlierSpacing + (i + seed) * 29 % kOutlierSpacing) % row.size()] =
        sizes[i] + std::copysign(30.0F, sizes[i]);
  }
}

}  // namespace

void Matrix::write_to(std::span<std::byte> out) const {
  for (std::size_t done = 0; done < bytes(); done += distinct.size()) {
    std::copy_n(distinct.begin(), std::min(distinct.size(), bytes() - done), &out[done]);
  }
}

qkern_problem Matrix::problem(const void* weights, std::size_t m, int threads) const {
  return {format.c_str(), weights, bytes(), m, rows, cols, threads};
}

Operands::Activations::Activations(const Shape& shape, Input input)
    : values(shape.m * shape.k * sizeof(float)) {
  Buffer<float> distinct = random_normal(kDistinctTokens * shape.k, input == Input::normal ? 1 : 2);
  const auto token = [&](std::size_t i) {
    return std::span(distinct).subspan(i % kDistinctTokens * shape.k, shape.k);
  };
  for (std::size_t i = 0; input == Input::outliers && i < kDistinctTokens; ++i) {
    add_outliers(token(i), i);
  }
  for (std::size_t i = 0; i < shape.m; ++i) {
    std::ranges::copy(token(i), &values.all<float>()[i * shape.k]);
  }
  values.make_read_only();
}

Operands::Operands(const Matrix& matrix, std::size_t m)
    : shape_{m, matrix.rows, matrix.cols},
      period_(matrix.period()),
      checked_(sample_indices(period_, kMostCheckedRows, 2)),
      normal_(shape_, Input::normal),
      outliers_(shape_, Input::outliers),
      out_(m * matrix.rows * sizeof(float)) {
  const std::size_t k = shape_.k;
  std::vector<float> weights(checked_.size() * k);
  std::vector<double> mean_squares;
  const auto weight_row = [&](std::size_t j) { return std::span(weights).subspan(j * k, k); };
  for (std::size_t j = 0; j < checked_.size(); ++j) {
    matrix.dequantize(matrix.distinct.subspan(checked_[j] * matrix.row_bytes, matrix.row_bytes),
                      weight_row(j));
    mean_squares.push_back(sum_of_products(weight_row(j), weight_row(j)) / static_cast<double>(k));
  }
  for (Activations* each : {&normal_, &outliers_}) {
    for (std::size_t i = 0; i < std::min(m, kDistinctTokens); ++i) {
      const auto token = each->values.all<const float>().subspan(i * k, k);
      const double square = sum_of_products(token, token);
      for (std::size_t j = 0; j < checked_.size(); ++j) {
        each->expected.push_back(sum_of_products(token, weight_row(j)));
        each->typical.push_back(std::sqrt(square * mean_squares[j]));
      }
    }
  }
}

void Operands::poison_output() const {
  std::ranges::fill(out_.all<float>(), std::bit_cast<float>(kPoison));
}

void Operands::require_all_written() const {
  const std::span<const float> out = out_.all<float>();
  const std::size_t count = shape_.m * shape_.n;
  for (std::size_t i = 0; i < count; ++i) {
    if (std::isfinite(out[i])) continue;
    const char* fault = is_poison(out[i]) ? "was not written, or was added to" : "is not finite";
    throw WrongResult(fmt::format("out[{}, {}] {}", i / shape_.n, i % shape_.n, fault));
  }
  if (!std::ranges::all_of(out.subspan(count), is_poison)) {
    throw WrongResult("a value past the end of out was written");
  }
}

double Operands::check(Input input) const {
  require_all_written();
  const Activations& given = of(input);
  const char* with = input == Input::outliers ? "with outliers in the activations, " : "";
  double squared_error = 0;
  double squared_size = 0;
  double squared_typical = 0;
  std::string stray;
  for (std::size_t row = 0; row < shape_.m; ++row) {
    for (std::size_t j = 0; j < checked_.size(); ++j) {
      const std::size_t at = row % kDistinctTokens * checked_.size() + j;
      const double expected = given.expected[at];
      for (std::size_t col = checked_[j]; col < shape_.n; col += period_) {
        const double actual = out()[row * shape_.n + col];
        squared_error += (actual - expected) * (actual - expected);
        squared_size += expected * expected;
        squared_typical += given.typical[at] * given.typical[at];
        // Ten deviations of the most error allowed. One bad edge would vanish in the whole.
        if (std::abs(actual - expected) > 10 * kMostError * given.typical[at] && stray.empty()) {
          stray = fmt::format("out[{}, {}] is {:.7g}, expected {:.7g}", row, col, actual, expected);
        }
      }
    }
  }
  // A handful of outputs can all be near zero by chance.
  const double size = std::max(squared_size, squared_typical / 4);
  const double error = squared_error == 0 ? 0 : std::sqrt(squared_error / size);
  if (!(error <= kMostError)) {
    throw WrongResult(fmt::format("{}the error is {:.3g}%, over {}%{}{}", with, 100 * error,
                                  100 * kMostError, stray.empty() ? "" : "; ", stray));
  }
  if (!stray.empty()) throw WrongResult(with + stray);
  return error;
}

}  // namespace qkern::bench::versus
