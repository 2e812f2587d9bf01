// The scale and minimum that give one span the least squared error.
#pragma once

#include <algorithm>
#include <array>

#include "qkern/format/quantizers/rounding.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

// Inside a template, nvcc would drop the attribute.
using FourFloats [[gnu::vector_size(16)]] = float;
using FourInts [[gnu::vector_size(16)]] = int32_t;

/// Fits one span of a format.
template <Quantized F>
class SpanFit {
 public:
  /// weight = scale * value + minimum
  struct Line {
    float scale = 0;
    float minimum = 0;
  };

  explicit SpanFit(const float* weights) noexcept : weights_(weights) {}

  /// Each candidate assigns the codes, and least squares then gives the best line through those.
  [[nodiscard]] Line best_line() const noexcept {
    float least = 0;  // sub-minima only count downwards
    float greatest = weights_[0];
    for (size_t i = 0; i < kSpan; ++i) {
      least = weights_[i] < least ? weights_[i] : least;
      greatest = weights_[i] > greatest ? weights_[i] : greatest;
    }
    const float extreme = greatest > -least ? greatest : least;
    // Spans that are alike must not get unlike lines by a tie, since they share a scale.
    const float reach = kHasMinimum ? greatest - least : extreme;
    const float tie = 1e-6F * reach * reach;
    Line best;
    float least_error = kLargestFloat;
    const auto consider = [&](Line candidate) {
      const Line line = refit(candidate);
      const float line_error = error(line);
      if (line_error + tie >= least_error) return;
      least_error = line_error;
      best = line;
    };
    for (const int step : {0, -1, 1, -2, 2, -3, 3}) {
      // Moves the ends by about a third of a code a step.
      const float stretch = 1 + static_cast<float>(step) * 0.6F / (kHighestCode<F> + 1);
      if constexpr (kHasMinimum) {
        consider({(greatest - least) / (kHighestCode<F> * stretch), least});
      } else {
        consider({extreme / (-F::Values::kOffset * stretch), 0});
        if (F::Values::kIsTable) consider({extreme / (kHighestValue<F> * stretch), 0});
      }
    }
    consider(best);
    return best;
  }

  [[nodiscard]] float error(Line line) const noexcept {
    const float inverse = inverse_of(line.scale);
    Floats squares{};
    for (size_t i = 0; i < kSpan; i += kWidth) {
      const Floats miss = values_of(codes_at(i, line, inverse)) * line.scale + line.minimum - at(i);
      squares += miss * miss;
    }
    return total(squares);
  }

  void write_codes(Line line, uint8_t* out) const noexcept {
    const float inverse = inverse_of(line.scale);
    for (size_t i = 0; i < kSpan; i += kWidth) {
      const Ints codes = codes_at(i, line, inverse);
      for (size_t j = 0; j < kWidth; ++j) out[i + j] = static_cast<uint8_t>(codes[j]);
    }
  }

 private:
  static constexpr size_t kSpan = F::Scales::kSpan;
  static constexpr bool kHasMinimum = F::Scales::kHasMinimum;
  static constexpr size_t kWidth = 4;
  using Floats = FourFloats;
  using Ints = FourInts;

  static constexpr int kHighestByte = kHighestValue<F> + F::Values::kOffset;

  /// The nearest code for each half step above the lowest value. The values must be in order.
  static constexpr auto kNearest = [] {
    std::array<uint8_t, size_t{2 * kHighestByte + 1}> nearest{};
    uint8_t code = 0;
    for (size_t step = 0; step < nearest.size(); ++step) {
      const int twice = static_cast<int>(step) - 2 * F::Values::kOffset;
      if (code < kHighestCode<F> && twice >= F::Values::of(code) + F::Values::of(code + 1)) ++code;
      nearest[step] = code;
    }
    return nearest;
  }();

  static float total(Floats values) noexcept {
    return (values[0] + values[1]) + (values[2] + values[3]);
  }

  [[nodiscard]] Floats at(size_t i) const noexcept { return read_unaligned<Floats>(weights_ + i); }

  [[nodiscard]] Ints codes_at(size_t i, Line line, float inverse) const noexcept {
    Floats steps = (at(i) - line.minimum) * inverse + float{F::Values::kOffset};
    steps = steps > 0 ? steps : Floats{};
    steps = steps < float{kHighestByte} ? steps : Floats{} + float{kHighestByte};
    if constexpr (!F::Values::kIsTable) return __builtin_convertvector(steps + 0.5F, Ints);
    Ints codes = __builtin_convertvector(steps + steps, Ints);
    QKERN_UNROLL
    for (size_t j = 0; j < kWidth; ++j) codes[j] = kNearest[static_cast<size_t>(codes[j])];
    return codes;
  }

  static Floats values_of(Ints codes) noexcept {
    QKERN_UNROLL
    for (size_t j = 0; j < kWidth; ++j) codes[j] = F::Values::of(codes[j]);
    return __builtin_convertvector(codes, Floats);
  }

  [[nodiscard]] Line refit(Line line) const noexcept {
    const float inverse = inverse_of(line.scale);
    Floats values{}, squares{}, weights{}, products{};
    for (size_t i = 0; i < kSpan; i += kWidth) {
      const Floats value = values_of(codes_at(i, line, inverse));
      values += value;
      squares += value * value;
      weights += at(i);
      products += value * at(i);
    }
    const float spread = kSpan * total(squares) - total(values) * total(values);
    if (kHasMinimum && spread > 0) {
      const float scale = (kSpan * total(products) - total(values) * total(weights)) / spread;
      const float minimum = (total(weights) - scale * total(values)) / kSpan;
      if (minimum <= 0) return {scale, minimum};  // sub-minima only count downwards
    }
    if (total(squares) == 0 || (kHasMinimum && spread <= 0)) return line;
    return {total(products) / total(squares), 0};
  }

  const float* weights_;
};

}  // namespace qkern::detail::inline QKERN_FLAGS
