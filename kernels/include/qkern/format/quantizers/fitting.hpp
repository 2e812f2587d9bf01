// The quantizer that searches: it fits each span, and then rounds those lines to what a block
// holds.
#pragma once

#include <algorithm>
#include <array>

#include "qkern/format/quantizers/span_fit.hpp"

namespace qkern::detail::inline QKERN_FLAGS {

/// Tries several roundings of a block's lines, and keeps the best.
template <Quantized F>
class BlockFit {
 public:
  BlockFit(const float* weights, Block<F>& best) noexcept : weights_(weights), best_(best) {
    Lines lines;
    float ideal_error = 0;
    for (size_t span = 0; span < kSpans; ++span) {
      lines[span] = fit_of(span).best_line();
      ideal_error += fit_of(span).error(lines[span]);
    }
    try_lines(lines, 0);
    // Rounding the scales matters only to weights that are tiny or nearly all the same.
    if (least_error_ <= 1.15F * ideal_error) return;
    if constexpr (Scales::kHasSubScales) {
      for (int spare = 0; spare < std::min(kFurthest / 2, 12); ++spare) {
        if (spare != 0) try_lines(lines, spare);
        if constexpr (Scales::kHasMinimum) try_from_below(lines, spare);
      }
      try_wholes(lines_, refitted_scale(), best_.minimum_bits);
    } else {
      float sum = 0;
      for (size_t i = 0; i < F::kDepth; ++i) sum += weights[i];
      const float mean = sum / F::kDepth;
      for (int code = 0; code <= kHighestCode<F>; ++code) {
        try_wholes(lines, finite_half(mean / static_cast<float>(F::Values::of(code))), 0);
      }
    }
  }

 private:
  using Scales = typename F::Scales;
  using Line = typename SpanFit<F>::Line;
  static constexpr size_t kSpans = Block<F>::kSpans;
  using Lines = std::array<Line, kSpans>;

  static constexpr int highest_sub() noexcept {
    return Scales::sub_of((1 << Scales::SubCodes::kBits) - 1);
  }

  /// The largest magnitude of a sub-scale. A signed one has it on its negative side.
  static constexpr int kFurthest = [] {
    if constexpr (Scales::kHasSubScales) return std::max(Scales::kSubOffset, highest_sub());
    return 1;
  }();

  [[nodiscard]] SpanFit<F> fit_of(size_t span) const noexcept {
    return SpanFit<F>(weights_ + span * Scales::kSpan);
  }

  static Line stored_line(const Block<F>& block, size_t span) noexcept {
    return {block.scale(span), Scales::kHasMinimum ? block.minimum(span) : 0};
  }

  static float extreme_among(const Lines& lines, float Line::*part) noexcept {
    float parts[kSpans];
    for (size_t span = 0; span < kSpans; ++span) parts[span] = lines[span].*part;
    return extreme_of(parts, kSpans);
  }

  /// What takes the extreme of `lines` to the furthest sub-scale but `spare`.
  static uint16_t whole_of(const Lines& lines, float Line::*part, int spare) noexcept {
    const float sign = part == &Line::minimum || Scales::kSubOffset != 0 ? -1 : 1;
    return covering_half(sign * extreme_among(lines, part) / static_cast<float>(kFurthest - spare));
  }

  void try_lines(const Lines& lines, int spare) noexcept {
    if constexpr (Scales::kHasSubScales) {
      try_wholes(lines, whole_of(lines, &Line::scale, spare),
                 Scales::kHasMinimum ? whole_of(lines, &Line::minimum, spare) : 0);
    } else {
      try_wholes(lines, finite_half(lines[0].scale), 0);
    }
  }

  /// Far from zero, the steps between minima are wider than the codes' own. Each line then starts
  /// from the step below it, and stretches to end where it did.
  void try_from_below(Lines lines, int spare) noexcept {
    const uint16_t nearest = whole_of(lines, &Line::minimum, spare);
    const auto minimum_bits = static_cast<uint16_t>(
        nearest + (is_finite_half(static_cast<uint16_t>(nearest + 1)) ? 1 : 0));
    const float step = half_to_float(minimum_bits);
    if (step <= __builtin_fabsf(extreme_among(lines, &Line::scale))) return;
    for (Line& line : lines) {
      const float below = -step * __builtin_ceilf(-line.minimum / step);
      line = {line.scale + (line.minimum - below) / kHighestCode<F>, below};
    }
    try_wholes(lines, whole_of(lines, &Line::scale, 0), minimum_bits);
  }

  /// The best for the sub-scales and codes that were kept.
  [[nodiscard]] uint16_t refitted_scale() const noexcept {
    double products = 0;
    double squares = 0;
    for (size_t span = 0, i = 0; span < kSpans; ++span) {
      const float minimum = stored_line(best_, span).minimum;
      for (; i < (span + 1) * Scales::kSpan; ++i) {
        const double value = best_.value(i) * best_.sub_scales[span];
        products += value * (weights_[i] - minimum);
        squares += value * value;
      }
    }
    return squares > 0 ? finite_half(static_cast<float>(products / squares)) : best_.scale_bits;
  }

  /// The smallest scales lie far apart, so their neighbours are tried too.
  void try_wholes(const Lines& lines, uint16_t scale_bits, uint16_t minimum_bits) noexcept {
    try_block(lines, scale_bits, minimum_bits);
    const int steps_from_zero = scale_bits & 0x7fff;
    if (steps_from_zero == 0 || steps_from_zero >= 32) return;
    for (const int step : {-1, 1})
      try_block(lines, static_cast<uint16_t>(scale_bits + step), minimum_bits);
  }

  void try_block(const Lines& lines, uint16_t scale_bits, uint16_t minimum_bits) noexcept {
    Block<F> block{};
    block.scale_bits = scale_bits;
    block.minimum_bits = minimum_bits;
    float error = 0;
    for (size_t span = 0; span < kSpans; ++span) error += choose_subs(lines[span], span, block);
    if (error >= least_error_) return;
    for (size_t span = 0; span < kSpans; ++span) {
      fit_of(span).write_codes(stored_line(block, span), block.codes + span * Scales::kSpan);
    }
    least_error_ = error;
    lines_ = lines;
    best_ = block;
  }

  /// Takes the best of the sub-scales and sub-minima around those nearest to `wanted`, if the
  /// format has any, and returns the span's error.
  float choose_subs(Line wanted, size_t span, Block<F>& block) const noexcept {
    if constexpr (Scales::kHasSubScales) {
      const auto nearest = [](float target, uint16_t whole) {
        const float ratio = target * inverse_of(half_to_float(whole));
        return static_cast<int>(round_half_away(
            __builtin_fabsf(ratio) < 256 ? ratio : __builtin_copysignf(256, ratio)));
      };
      const auto as_sub = [](int sub) {
        return static_cast<int8_t>(std::clamp(sub, -Scales::kSubOffset, highest_sub()));
      };
      const int scale = nearest(wanted.scale, block.scale_bits);
      const int minimum = nearest(-wanted.minimum, block.minimum_bits);
      float least_error = kLargestFloat;
      int8_t best_scale = 0;
      int8_t best_minimum = 0;
      for (const int scale_step : {0, -1, 1}) {
        block.sub_scales[span] = as_sub(scale + scale_step);
        for (const int minimum_step : {0, -1, 1}) {
          block.sub_minima[span] = as_sub(minimum + minimum_step);
          const float error = fit_of(span).error(stored_line(block, span));
          if (error < least_error) {
            least_error = error;
            best_scale = block.sub_scales[span];
            best_minimum = block.sub_minima[span];
          }
          if (!Scales::kHasMinimum) break;
        }
      }
      block.sub_scales[span] = best_scale;
      block.sub_minima[span] = best_minimum;
      return least_error;
    }
    return fit_of(span).error(stored_line(block, span));
  }

  const float* weights_;
  Block<F>& best_;
  Lines lines_{};  ///< that it came from
  float least_error_ = kLargestFloat;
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
    const BlockFit<F> fit(values, block);
  }
};

}  // namespace qkern::detail::inline QKERN_FLAGS
