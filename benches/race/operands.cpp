#include "race/operands.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "support/race_names.hpp"
#include "workloads/data.hpp"

namespace qkern::bench::versus {
namespace {

// Primes, so that no mistake in a tile's index lands on an equal row. A promise is about 64 rows.
constexpr std::size_t kDistinctTokens = 13;
constexpr std::size_t kTokensForAPromise = 67;
constexpr std::size_t kMostCheckedRows = 128;
constexpr std::size_t kOutlierSpacing = 64;
constexpr std::uint32_t kPoison = 0x7FC0'DEAD;  // a NaN
constexpr Accuracy kRoundedWeights{0.02};

enum class Input { normal, outliers, ends, lossless };

bool is_poison(float value) {
  return std::bit_cast<std::uint32_t>(value) == kPoison;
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
// and a scale of 2^-7 is exact in any type. Only one of each aligned four is set, since
// kernels that add pairs of products in int16 count on real activations not all being at full
// scale.
void fill_losslessly(std::span<float> row, std::size_t token, bool ends_only) {
  const float value = (token % 2 == 0 ? 127.0F : -127.0F) / 128;
  const Buffer<float> chances = random_uniform(row.size(), token + 1, 0, 1);
  for (std::size_t i = 0; !ends_only && i + 4 < row.size(); i += 4) {
    row[i + static_cast<std::size_t>(3.99F * chances[i])] = value;
  }
  if (ends_only) row.front() = value;
  row.back() = value;
}

Buffer<float> distinct_tokens(Input input, std::size_t rows, std::size_t k) {
  Buffer<float> values =
      input >= Input::ends ? Buffer<float>(rows * k) : random_normal(rows * k, kActivationSeed);
  for (std::size_t i = 0; i < rows; ++i) {
    const std::span<float> row = std::span(values).subspan(i * k, k);
    if (input == Input::outliers) add_outliers(row, i);
    if (input >= Input::ends) fill_losslessly(row, i, input == Input::ends);
  }
  return values;
}

void require_all_written(std::span<const float> out, std::size_t n) {
  for (std::size_t i = 0; i < out.size(); ++i) {
    if (std::isfinite(out[i])) continue;
    const char* fault = is_poison(out[i]) ? "was not written, or was added to" : "is not finite";
    throw WrongResult(fmt::format("out[{}, {}] {}", i / n, i % n, fault));
  }
}

}  // namespace

Trials product_trials(const Matrix& matrix, std::size_t m, Accuracy accuracy) {
  const Shape shape{m, matrix.rows, matrix.cols};
  const Format format = parse_format(matrix.format).value();
  const SharedBytes weights = matrix.distinct_rows();
  const auto weight_row = [&](std::size_t row, std::span<float> values) {
    dequantize(format, weights.view.subspan(row * matrix.row_bytes, matrix.row_bytes), values);
  };
  // A kernel may cut float weights down to bf16, as ik_llama.cpp does, and is labelled for it.
  const double most_loss = is_float(format) ? 0x1p-8 : 0;
  const auto trial = [&](Input input, Accuracy limit, const char* counter, const char* where) {
    const std::size_t tokens =
        std::min(m, limit.promised_for ? kTokensForAPromise : kDistinctTokens);
    const Buffer<float> a = distinct_tokens(input, tokens, shape.k);
    const Oracle oracle({shape, a, weight_row, tokens, weights.view.size() / matrix.row_bytes},
                        {kTokensForAPromise, kMostCheckedRows});
    return Trial{counter, shape.k * sizeof(float), SharedBytes::copy_of(std::span(a)),
                 [=](std::span<const float> out) {
                   try {
                     require_all_written(out.first(m * shape.n), shape.n);
                     const double error = oracle.check(out, limit);
                     if (input >= Input::ends) oracle.require_no_gain(out, most_loss);
                     return error;
                   } catch (const WrongResult& wrong) {
                     throw wrong.where(where);
                   }
                 }};
  };
  return {trial(Input::normal, accuracy, "", ""),
          trial(Input::outliers, kAnyKernel, "outlier_error", "with outliers in the activations, "),
          // A rounded weight is a larger part of a sum of two.
          trial(Input::ends, kAnyKernel, "",
                "with zeros between each row's first and last activation, "),
          trial(Input::lossless, kRoundedWeights, kLosslessErrorCounter,
                "with activations that int8 holds exactly, ")};
}

Operands::Operands(Trials trials, Shape shape)
    : trials_(std::move(trials)),
      shape_(shape),
      second_(shape.m * trials_[0].row_bytes),
      others_(shape.m * trials_[0].row_bytes),
      out_(shape.m * shape.n * sizeof(float)) {
  write(trials_[0], others_);
  if (trials_.size() > 1) write(trials_[1], second_);
}

void Operands::write(const Trial& trial, const FencedMemory& to) const {
  to.make_writable();
  trial.distinct_rows.repeat_into(to.all<std::byte>().first(shape_.m * trial.row_bytes));
  to.make_read_only();
}

const float* Operands::a(std::size_t trial) {
  if (trial == 1) return second_.all<float>().data();
  if (std::exchange(in_place_, trial) != trial) write(trials_[trial], others_);
  return others_.all<float>().data();
}

void Operands::poison_output() const {
  std::ranges::fill(out_.all<float>(), std::bit_cast<float>(kPoison));
}

double Operands::check(std::size_t trial) const {
  if (!std::ranges::all_of(out_.all<float>().subspan(shape_.m * shape_.n), is_poison)) {
    throw WrongResult("a value past the end of out was written");
  }
  return trials_[trial].check(out_.all<float>());
}

}  // namespace qkern::bench::versus
