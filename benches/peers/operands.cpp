#include "peers/operands.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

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

// One magnitude and one sign to a row suit a symmetric quantizer and one with a zero point alike,
// and a scale of 2^-7 is exact in any type. No two are neighbours, since kernels that add pairs of
// products in int16 count on real activations not all being at full scale.
void fill_losslessly(std::span<float> row, std::size_t token, bool ends_only) {
  const float value = (token % 2 == 0 ? 127.0F : -127.0F) / 128;
  const Buffer<float> chances = random_uniform(row.size(), token + 1, 0, 1);
  for (std::size_t i = 0; !ends_only && i + 4 < row.size(); i += 4) {
    row[i + static_cast<std::size_t>(3.99F * chances[i])] = value;
  }
  if (ends_only) row.front() = value;
  row.back() = value;
}

std::vector<float> distinct_rows(Input input, std::size_t rows, std::size_t k) {
  std::vector<float> values(rows * k);
  if (input == Input::normal || input == Input::outliers) {
    std::ranges::copy(random_normal(rows * k, input == Input::normal ? 1 : 2), values.begin());
  }
  for (std::size_t i = 0; input != Input::normal && i < rows; ++i) {
    const std::span<float> row = std::span(values).subspan(i * k, k);
    if (input == Input::outliers) {
      add_outliers(row, i);
    } else {
      fill_losslessly(row, i, input == Input::ends);
    }
  }
  return values;
}

const char* prefix_for(Input input) {
  constexpr std::array kPrefixes{"", "with outliers in the activations, ",
                                 "with activations that int8 holds exactly, ",
                                 "with zeros between each row's first and last activation, "};
  return kPrefixes.at(static_cast<std::size_t>(input));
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

Operands::Operands(const Matrix& matrix, std::size_t m)
    : shape_{m, matrix.rows, matrix.cols},
      period_(matrix.period()),
      checked_(sample_indices(period_, kMostCheckedRows, 2)),
      outliers_(m * matrix.cols * sizeof(float)),
      others_(m * matrix.cols * sizeof(float)),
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
  const std::size_t tokens = std::min(m, kDistinctTokens);
  for (const Input input : {Input::normal, Input::outliers, Input::lossless, Input::ends}) {
    Activations& each = inputs_.at(static_cast<std::size_t>(input));
    each.distinct = distinct_rows(input, tokens, k);
    for (std::size_t i = 0; i < tokens; ++i) {
      const std::span<const float> token = std::span(each.distinct).subspan(i * k, k);
      const double square = sum_of_products(token, token);
      for (std::size_t j = 0; j < checked_.size(); ++j) {
        each.expected.push_back(sum_of_products(token, weight_row(j)));
        each.typical.push_back(std::sqrt(square * mean_squares[j]));
      }
    }
  }
  write(Input::outliers, outliers_);
  write(in_place_, others_);
}

void Operands::write(Input input, const FencedMemory& to) const {
  to.make_writable();
  for (std::size_t i = 0; i < shape_.m; ++i) {
    std::copy_n(&of(input).distinct[i % kDistinctTokens * shape_.k], shape_.k,
                &to.all<float>()[i * shape_.k]);
  }
  to.make_read_only();
}

const float* Operands::a(Input input) {
  if (input == Input::outliers) return outliers_.all<float>().data();
  if (std::exchange(in_place_, input) != input) write(input, others_);
  return others_.all<float>().data();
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

// Rounded weights err both ways, so they cannot explain outputs that are all too large or small.
void Operands::require_no_gain(Input input) const {
  constexpr std::size_t kFewestOutputs = 16;
  constexpr double kMostGain = 0.002;
  const std::vector<double>& expected = of(input).expected;
  const auto error_at = [&](std::size_t at) {
    return out()[at / checked_.size() * shape_.n + checked_[at % checked_.size()]] - expected[at];
  };
  double size = 0;
  double along = 0;
  double squared_error = 0;
  for (std::size_t at = 0; at < expected.size(); ++at) {
    size += expected[at] * expected[at];
    along += error_at(at) * expected[at];
    squared_error += error_at(at) * error_at(at);
  }
  if (checked_.size() < kFewestOutputs || size == 0) return;
  const double gain = along / size;
  const double scatter = std::sqrt(std::max(squared_error / size - gain * gain, 0.0));
  if (std::abs(gain) <= kMostGain + 5 * scatter / std::sqrt(static_cast<double>(checked_.size())))
    return;
  throw WrongResult(fmt::format("{}the outputs are {:.2g}% too {}", prefix_for(input),
                                100 * std::abs(gain), gain > 0 ? "large" : "small"));
}

double Operands::check(Input input) const {
  require_all_written();
  const Activations& given = of(input);
  const char* with = prefix_for(input);
  const bool is_lossless = input == Input::lossless || input == Input::ends;
  // A rounded weight is a larger part of a sum of two.
  const double limit = input == Input::lossless ? kMostRoundedWeightError : kMostError;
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
  if (!(error <= limit)) {
    throw WrongResult(fmt::format("{}the error is {:.3g}%, over {}%{}{}", with, 100 * error,
                                  100 * limit, stray.empty() ? "" : "; ", stray));
  }
  if (!stray.empty()) throw WrongResult(with + stray);
  if (is_lossless) require_no_gain(input);
  return error;
}

}  // namespace qkern::bench::versus
