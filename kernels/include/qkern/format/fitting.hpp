// The quantizer that searches: for each span, the scale and minimum with the least squared error.
#pragma once

#include <algorithm>
#include <array>

#include "qkern/format/rounding.hpp"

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
    Line best;
    float least_error = kLargestFloat;
    const auto consider = [&](Line candidate) {
      const Line line = refit(candidate);
      const float line_error = error(line);
      if (line_error >= least_error) return;
      least_error = line_error;
      best = line;
    };
    float least = 0;
    float greatest = 0;
    for (size_t i = 0; i < kSpan; ++i) {
      least = weights_[i] < least ? weights_[i] : least;
      greatest = weights_[i] > greatest ? weights_[i] : greatest;
    }
    const float extreme = greatest > -least ? greatest : least;
    for (int step = -3; step <= 3; ++step) {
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

struct LeastSquares {
  /// Half of what the scale and the minimum could reach, since a fit may ask for more than the
  /// extremes do.
  template <class F>
  static constexpr float kLimit = [] {
    using Scales = typename F::Scales;
    if constexpr (Scales::kHasSubScales) {
      const int reach = Scales::kHasMinimum ? (1 << Scales::SubCodes::kBits) - 1
                                            : Scales::kSubOffset * F::Values::kOffset;
      return kHalfLimit / 2 * static_cast<float>(reach);
    } else {
      return kHalfLimit / 2 * F::Values::kOffset;
    }
  }();

  template <class F>
  static void quantize(const float* values, Block<F>& block) noexcept {
    using Scales = typename F::Scales;
    constexpr size_t kSpans = Block<F>::kSpans;
    float scales[kSpans];
    float minima[kSpans];
    for (size_t span = 0; span < kSpans; ++span) {
      const auto line = SpanFit<F>(values + span * Scales::kSpan).best_line();
      scales[span] = line.scale;
      minima[span] = line.minimum;
    }
    if constexpr (Scales::kHasSubScales) {
      // A signed sub-scale reaches furthest on its negative side.
      constexpr float kFurthest = Scales::kSubOffset != 0 ? -Scales::kSubOffset : kHighestSub<F>;
      block.scale_bits = finite_half(extreme_of(scales, kSpans) / kFurthest);
      block.minimum_bits = finite_half(-extreme_of(minima, kSpans) / kFurthest);
      for (size_t span = 0; span < kSpans; ++span) {
        choose_subs(values, {scales[span], minima[span]}, span, block);
      }
    } else {
      block.scale_bits = finite_half(scales[0]);
    }
    for (size_t span = 0; span < kSpans; ++span) {
      const size_t first = span * Scales::kSpan;
      SpanFit<F>(values + first).write_codes(stored_line(block, span), block.codes + first);
    }
  }

 private:
  template <class F>
  static constexpr int kHighestSub = (1 << F::Scales::SubCodes::kBits) - 1 - F::Scales::kSubOffset;

  static uint16_t finite_half(float value) noexcept {
    const uint16_t half = float_to_half(value);
    return is_finite_half(half) ? half : static_cast<uint16_t>(half - 1);
  }

  template <class F>
  static typename SpanFit<F>::Line stored_line(const Block<F>& block, size_t span) noexcept {
    return {block.scale(span), F::Scales::kHasMinimum ? block.minimum(span) : 0};
  }

  /// The best of the sub-scales and sub-minima around those nearest to `wanted`.
  template <class F>
  static void choose_subs(const float* values, typename SpanFit<F>::Line wanted, size_t span,
                          Block<F>& block) noexcept {
    const auto near = [](float target, uint16_t whole, int step) {
      // A subnormal whole can be far smaller than was asked for.
      const float ratio = target * inverse_of(half_to_float(whole));
      const float bounded = __builtin_fabsf(ratio) < 256 ? ratio : __builtin_copysignf(256, ratio);
      return static_cast<int8_t>(std::clamp(static_cast<int>(__builtin_roundf(bounded)) + step,
                                            -F::Scales::kSubOffset, kHighestSub<F>));
    };
    const SpanFit<F> fit(values + span * F::Scales::kSpan);
    float least_error = kLargestFloat;
    int8_t best_scale = 0;
    int8_t best_minimum = 0;
    for (const int scale_step : {0, -1, 1}) {
      block.sub_scales[span] = near(wanted.scale, block.scale_bits, scale_step);
      for (const int minimum_step : {0, -1, 1}) {
        block.sub_minima[span] = near(-wanted.minimum, block.minimum_bits, minimum_step);
        const float error = fit.error(stored_line(block, span));
        if (error < least_error) {
          least_error = error;
          best_scale = block.sub_scales[span];
          best_minimum = block.sub_minima[span];
        }
        if (!F::Scales::kHasMinimum) break;
      }
    }
    block.sub_scales[span] = best_scale;
    block.sub_minima[span] = best_minimum;
  }
};

}  // namespace qkern::detail::inline QKERN_FLAGS
